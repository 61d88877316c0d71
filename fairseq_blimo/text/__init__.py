"""Lines, tokens, vocabularies and corpora."""

"""Translation with a lexicon: by substitution, or by decoding with a target language model."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.lexicon import Lexicon
from fairseq_blimo.smt.decoder import SearchConfig
from fairseq_blimo.smt.decoder_inputs import NO_PHRASE
from fairseq_blimo.smt.lexicon_decoder import DEFAULT_SEARCH, LexiconDecoder, LexiconDecodingConfig
from fairseq_blimo.smt.phrase_index import PhraseIndex
from fairseq_blimo.text.corpus import Corpus


class WordByWord:
    """Translates tokenized text. A word with no entry is copied, and no sentence becomes empty.

    Without `target_text`, each longest matching source phrase is replaced by its first entry. With it, a
    language model of that text selects and reorders translations, and deletes and inserts words.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        target_text: Corpus | None = None,
        search: SearchConfig | None = None,
        config: LexiconDecodingConfig | None = None,
    ) -> None:
        word_pairs = zip(lexicon.sources, lexicon.targets, strict=True)
        has_words = np.array(
            [bool(source.strip() and target.strip()) for source, target in word_pairs], np.bool_
        )
        if not has_words.all():
            lexicon = lexicon.take(has_words)
        self._sources = PhraseIndex(lexicon.sources)
        self._best_targets = [lexicon.targets[row] for row in self._sources.first_rows.tolist()]
        self._decoder = None
        if target_text is not None:
            search, config = search or DEFAULT_SEARCH, config or LexiconDecodingConfig()
            self._decoder = LexiconDecoder(lexicon, self._sources, target_text, search, config)

    def translate(self, source: Corpus) -> Corpus:
        """Return one sentence for each sentence of `source`."""
        # A word with no entry gets a phrase id after those of the lexicon.
        phrases = self._sources.find_phrases(source)
        phrases[:, 0] = np.where(phrases[:, 0] == NO_PHRASE, len(self._sources) + source.ids, phrases[:, 0])
        if self._decoder is None:
            sentences = self._substitute_phrases(source, phrases)
        else:
            sentences = self._decoder.decode_corpus(source, phrases)
        return Corpus.from_lines(map(" ".join, sentences))

    def _substitute_phrases(self, source: Corpus, phrases: NDArray[np.int32]) -> list[list[str]]:
        replacements = np.array([*self._best_targets, *source.vocabulary.words], object)
        outputs, previous_end = replacements[phrases[:, 0]], 0
        for start in np.flatnonzero((phrases[:, 1:] != NO_PHRASE).any(axis=1)).tolist():
            if start >= previous_end:
                length = 1 + np.flatnonzero(phrases[start] != NO_PHRASE)[-1]
                outputs[start], previous_end = replacements[phrases[start, length - 1]], start + length
                outputs[start + 1 : previous_end] = ""
        return [outputs[start:stop].tolist() for start, stop in pairwise(source.offsets.tolist())]

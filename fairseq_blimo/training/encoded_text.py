"""All training text as model tokens, with the preprocessors that were learned from it."""

from dataclasses import dataclass, replace

from fairseq_blimo.preprocessing import Preprocessor
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.rewriting import concatenate_corpora


@dataclass(frozen=True, kw_only=True)
class EncodedText:
    """One language's share of the training text."""

    preprocessor: Preprocessor
    sentences: Corpus
    """Its side of the sentence pairs."""
    entries: Corpus
    """Its side of the dictionary entries."""

    @classmethod
    def train(
        cls,
        sentences: Corpus,
        entries: Corpus,
        monolingual: list[Corpus],
        language: str,
        source: Preprocessor | None = None,
    ) -> "EncodedText":
        """The preprocessor learns from running text, and from the entries only if there is no other."""
        running_text = [text for text in (sentences, *monolingual) if len(text.ids)]
        preprocessor = Preprocessor.train(running_text or [entries], language, source)
        encode = preprocessor.encode_corpus
        return cls(preprocessor=preprocessor, sentences=encode(sentences), entries=encode(entries))

    def add_sentences(self, sentences: Corpus) -> "EncodedText":
        encoded = self.preprocessor.encode_corpus(sentences)
        return replace(self, sentences=concatenate_corpora([self.sentences, encoded]))

    def build_corpus(self, *monolingual: Corpus) -> Corpus:
        """The sentences, the entries and then the raw `monolingual` texts, with one vocabulary."""
        return concatenate_corpora(
            [self.sentences, self.entries, *map(self.preprocessor.encode_corpus, monolingual)]
        )

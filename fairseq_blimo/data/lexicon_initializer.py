"""Initializes unsupervised training from a lexicon and, optionally, mapped vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fairseq_blimo.data.bilingual_dataset import SentenceSubset
from fairseq_blimo.data.coverage import check_coverage, select_known_entries
from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import Lexicon, read_lexicon
from fairseq_blimo.text.corpus import Corpus

_MAX_LANGUAGE_MODEL_SENTENCES = 500_000


class LexiconInitializer:
    """Sides 0 and 1 are the two languages, in the order of `dictionaries`."""

    def __init__(
        self,
        lexicon: Lexicon,
        languages: Sequence[str],
        dictionaries: Sequence[Any],
        vectors: Sequence[Any] = (),
    ) -> None:
        self._dictionaries = dictionaries
        self._vectors = vectors
        # The task has no direction, so the lexicon may run either way.
        forward, backward = (
            select_known_entries(lexicon, *dictionaries),
            select_known_entries(lexicon, *dictionaries[::-1]),
        )
        self._lexicons = (
            [forward, forward.reversed()]
            if len(forward) >= len(backward)
            else [backward.reversed(), backward]
        )
        self._translators: dict[int, Any] = {}
        for language, dictionary, entries in zip(languages, dictionaries, self._lexicons, strict=True):
            check_coverage("the lexicon", set(entries.sources), dictionary, language)

    @classmethod
    def read(
        cls,
        lexicon_path: str,
        vector_paths: Sequence[str],
        languages: Sequence[str],
        dictionaries: Sequence[Any],
    ) -> "LexiconInitializer":
        """From a lexicon file, or one vector file a side, or both."""
        from fairseq_blimo import mapping

        vectors = [mapping.read_vectors(path) for path in vector_paths]
        if vectors and vectors[0].matrix.shape[1] != vectors[1].matrix.shape[1]:
            raise InputError(
                f"{' and '.join(vector_paths)} differ in dimension, so they are not in one space"
            )
        if lexicon_path:
            lexicon = read_lexicon(lexicon_path, (languages[0], languages[1]))
        else:
            lexicon = mapping.lexicon_from_vectors(vectors[0], vectors[1])
        return cls(lexicon, languages, dictionaries, vectors)

    @torch.no_grad()
    def initialize_embeddings(self, tables: Sequence[Tensor]) -> None:
        """Set the two embedding tables so that translations have equal rows."""
        first, second = self._dictionaries
        tables[1][: first.nspecial] = tables[0][: first.nspecial]
        # </s> stays apart: as the decoder's first input, it tells shared layers which language to write.
        tables[1][second.eos()].normal_(std=tables[1].size(1) ** -0.5)
        pairs = self._lexicons[0].one_to_one()
        rows = [first.index(word) for word in pairs.sources]
        tables[1][[second.index(word) for word in pairs.targets]] = tables[0][rows]
        if self._vectors:
            self._copy_vectors(tables)

    def translate(self, tokens: Tensor, side: int, subsets: Sequence[SentenceSubset]) -> Tensor:
        """Translate a batch out of the language `side` word by word, with a language model of `subsets`."""
        from fairseq_blimo import mapping

        source, target = self._dictionaries[side], self._dictionaries[1 - side]
        if side not in self._translators:
            subset = subsets[1 - side]
            rows = subset.rows[:: 1 + len(subset) // _MAX_LANGUAGE_MODEL_SENTENCES]
            model_text = _build_corpus((subset.dataset[int(row)] for row in rows), target)
            self._translators[side] = mapping.WordByWord(self._lexicons[side], model_text)
        lines = self._translators[side].translate(_build_corpus(tokens, source)).lines()
        sentences = [torch.tensor([*map(target.index, line.split(" ")), target.eos()]) for line in lines]
        return pad_sequence(sentences, True, target.pad()).to(tokens.device)

    def _copy_vectors(self, tables: Sequence[Tensor]) -> None:
        """Both sides go through one projection to the tables' width, so they stay in one space."""
        ids, matrices = [], []
        for vectors, dictionary in zip(self._vectors, self._dictionaries, strict=True):
            rows = [
                row for row, word in enumerate(vectors.words) if dictionary.index(word) >= dictionary.nspecial
            ]
            ids.append([dictionary.index(vectors.words[row]) for row in rows])
            matrices.append(torch.from_numpy(np.asarray(vectors.matrix[rows])))
        projection = torch.nn.init.orthogonal_(torch.empty(matrices[0].size(1), tables[0].size(1)))
        for table, rows, matrix in zip(tables, ids, matrices, strict=True):
            table[rows] = torch.nn.functional.normalize(matrix @ projection)


def _build_corpus(sentences: Any, dictionary: Any) -> Corpus:
    special_indices = {dictionary.pad(), dictionary.eos()}
    return Corpus.from_lines(
        " ".join(dictionary[token] for token in sentence.tolist() if token not in special_indices)
        for sentence in sentences
    )

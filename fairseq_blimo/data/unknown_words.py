"""--replace-unk for binarized data and fairseq-interactive. fairseq's needs raw data and alignments."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from fairseq.binarizer import FileBinarizer
from fairseq.file_chunker_utils import Chunker
from torch import Tensor

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon import read_lexicon
from fairseq_blimo.text.lines import split_tokens
from fairseq_blimo.utils.files import open_atomic_output

_UNKNOWN_WORDS_SUFFIX = ".unk"
_BARE_FLAG_VALUE = "@@ "  # What fairseq's parser stores for --replace-unk without FILE.

_stock_binarize = FileBinarizer.multiprocess_dataset


class UnknownWordReplacer:
    """Replaces each <unk> of a hypothesis with the translation of a source word, or else with that word.

    Words that the model lacks are appended to the dictionaries, so that fairseq prints and scores them.
    """

    def __init__(self, lexicon_path: str, source_dictionary: Any, target_dictionary: Any) -> None:
        self._translations = {} if lexicon_path == _BARE_FLAG_VALUE else read_lexicon(lexicon_path).best()
        self._source_dictionary, self._target_dictionary = source_dictionary, target_dictionary
        self._source_vocabulary_size = len(source_dictionary)
        self._source_words: list[list[str]] = []
        self._reference_words: list[list[str]] = []

    def load_dataset(self, pairs: Any) -> None:
        """Read the unknown words of the LanguagePairDataset that fairseq-generate translates."""
        self._source_words = _read_unknown_words(pairs.src, self._source_dictionary)
        if pairs.tgt is not None:
            self._reference_words = _read_unknown_words(pairs.tgt, self._target_dictionary)

    def restore_lines(self, rows: list[Tensor], lines: list[str]) -> None:
        """Put the unknown words of source `lines` back into their `rows` of indices."""
        unknown_words = [_find_unknown_words(line, self._source_dictionary) for line in lines]
        for tokens, words in zip(rows, unknown_words, strict=True):
            _restore_words(tokens, words, self._source_dictionary)

    def mask_sample(self, sample: dict[str, Any]) -> dict[str, Any]:
        """A copy of `sample` with only the indices that the model knows."""
        tokens = sample["net_input"]["src_tokens"]
        masked = tokens.masked_fill(tokens >= self._source_vocabulary_size, self._source_dictionary.unk())
        return sample | {"net_input": sample["net_input"] | {"src_tokens": masked}}

    def replace_in_batch(self, sample: dict[str, Any], hypotheses: Sequence[Any]) -> None:
        """Edit the hypotheses in place, and also the sources and references that fairseq will print."""
        for row, source in enumerate(sample["net_input"]["src_tokens"]):
            if self._source_words:
                _restore_words(source, self._source_words[sample["id"][row]], self._source_dictionary)
            if self._reference_words:
                words = self._reference_words[sample["id"][row]]
                _restore_words(sample["target"][row], words, self._target_dictionary)
            for hypothesis in hypotheses[row]:
                self._replace_in_hypothesis(source, hypothesis)

    def _replace_in_hypothesis(self, source: Tensor, hypothesis: dict[str, Any]) -> None:
        tokens = hypothesis["tokens"]
        is_word = source >= self._source_dictionary.nspecial
        positions = (tokens == self._target_dictionary.unk()).nonzero().flatten().tolist()
        if not positions or not is_word.any():
            return
        attention = hypothesis["attention"]  # [source length, target length]
        if attention is None or len(attention) != len(source):
            raise InputError("--replace-unk needs a model that returns its attention weights")
        # Attention is a noisy alignment, so unknown source words that are not yet used take priority.
        priorities = 2.0 * is_word + (source >= self._source_vocabulary_size)
        for position in positions:
            aligned_position = int((priorities + attention[:, position]).argmax())
            priorities[aligned_position] = 2
            word = self._source_dictionary[int(source[aligned_position])]
            tokens[position] = self._target_dictionary.add_symbol(self._translations.get(word, word), n=0)


def _find_unknown_words(line: str, dictionary: Any) -> list[str]:
    entries: list[tuple[str, int]] = []
    dictionary.encode_line(line, add_if_not_exist=False, consumer=lambda *entry: entries.append(entry))
    return [word for word, index in entries if index == dictionary.unk()]


def _restore_words(tokens: Tensor, words: list[str], dictionary: Any) -> None:
    # --truncate-source may have removed some of the words.
    for position, word in zip((tokens == dictionary.unk()).nonzero().flatten(), words, strict=False):
        tokens[position] = dictionary.add_symbol(word, n=0)


def _read_unknown_words(dataset: Any, dictionary: Any) -> list[list[str]]:
    """The unknown words of each sentence, or an empty list if the dataset has none."""
    while hasattr(dataset, "dataset"):
        dataset = dataset.dataset
    if hasattr(dataset, "get_original_text"):
        return [_find_unknown_words(line, dictionary) for line in dataset.lines]
    prefix = getattr(dataset, "_path", None) or dataset.path
    path = Path(f"{prefix}{_UNKNOWN_WORDS_SUFFIX}")
    counts = [int(torch.count_nonzero(dataset[row] == dictionary.unk())) for row in range(len(dataset))]
    if not any(counts):
        return []
    lines = path.read_bytes().decode().split("\n")[:-1] if path.exists() else []
    words = [split_tokens(line) for line in lines]
    if list(map(len, words)) != counts:
        raise InputError(
            f"--replace-unk needs the unknown words of {prefix}: binarize that validation or test set "
            "again with --user-dir fairseq_blimo, or give its text to fairseq-interactive"
        )
    return words


def binarize_file(
    input_file: str, dataset_impl: str, binarizer: Any, output_prefix: str, **options: Any
) -> Any:
    """Also write the words that became <unk> in a validation or test set, one line for each sentence."""
    summary = _stock_binarize(input_file, dataset_impl, binarizer, output_prefix, **options)
    path = Path(f"{output_prefix}{_UNKNOWN_WORDS_SUFFIX}")
    if hasattr(binarizer, "dict") and path.name.startswith(("valid", "test")):
        with Chunker(input_file, 0, os.path.getsize(input_file)) as lines:
            words = [_find_unknown_words(line, binarizer.dict) for line in lines]
        if any(words):
            with open_atomic_output(path) as output:
                output.writelines(" ".join(line_words) + "\n" for line_words in words)
        else:
            path.unlink(missing_ok=True)
    return summary


FileBinarizer.multiprocess_dataset = staticmethod(binarize_file)

"""Makes fairseq-interactive segment its input and constraints as the training text was segmented."""

from typing import Any

from fairseq.tasks.translation import TranslationTask

from fairseq_blimo.data.input_segmenter import InputSegmenter, build_input_segmenter

_stock_build_bpe = TranslationTask.build_bpe
_stock_encode_lines = TranslationTask.get_interactive_tokens_and_lengths


def build_bpe(task: Any, args: Any) -> Any:
    task.input_segmenter = build_input_segmenter(task, args)
    return task.input_segmenter or _stock_build_bpe(task, args)


def encode_source_lines(task: Any, lines: list[str], encode_fn: Any) -> Any:
    """fairseq passes source lines through `encode_fn` here, and target-language constraints elsewhere."""
    segmenter: InputSegmenter | None = getattr(task, "input_segmenter", None)
    if segmenter is None:
        return _stock_encode_lines(task, lines, encode_fn)
    with segmenter.select_source_language():
        return _stock_encode_lines(task, lines, encode_fn)


TranslationTask.build_bpe = build_bpe
TranslationTask.get_interactive_tokens_and_lengths = encode_source_lines

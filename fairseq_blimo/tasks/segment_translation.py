"""Translation whose text is segmented while fairseq-preprocess binarizes it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from fairseq import options
from fairseq.tasks import register_task

from fairseq_blimo.data.dictionary import Dictionary
from fairseq_blimo.data.stem_affix import SegmentingDictionary
from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.storage import stored_segmenter
from fairseq_blimo.segmentation.subword_schemes import STEM_AFFIX
from fairseq_blimo.tasks.base import BaseTranslationConfig, BaseTranslationTask

TASK_NAME = "segment_translation"

_stock_add_preprocess_args = options.add_preprocess_args


@register_task(TASK_NAME, dataclass=BaseTranslationConfig)
class SegmentTranslationTask(BaseTranslationTask):
    """Segments in fairseq-preprocess. Other commands then take and give whole words with no more flags."""

    pending_segmenters: ClassVar[list[Segmenter | None]] = []
    """The segmenter of each dictionary that fairseq-preprocess is yet to ask for, source first."""

    @classmethod
    def _pop_segmenter(cls) -> Segmenter | None:
        return cls.pending_segmenters.pop(0) if cls.pending_segmenters else None

    @classmethod
    def load_dictionary(cls, filename: str) -> Dictionary:
        if (segmenter := cls._pop_segmenter()) is None:
            return super().load_dictionary(filename)
        dictionary = SegmentingDictionary.read(filename)
        dictionary.segmenter = segmenter
        return dictionary

    @classmethod
    def build_dictionary(
        cls,
        filenames: Iterable[str],
        workers: int = 1,
        threshold: int = -1,
        nwords: int = -1,
        padding_factor: int = 8,
    ) -> Dictionary:
        if (segmenter := cls._pop_segmenter()) is None:
            return super().build_dictionary(filenames, workers, threshold, nwords, padding_factor)
        dictionary = SegmentingDictionary.from_unsegmented(filenames, segmenter)
        dictionary.finalize(threshold=threshold, nwords=nwords, padding_factor=padding_factor)
        return dictionary


def _check_arguments(args: Namespace) -> None:
    models = [args.source_segmenter, args.target_segmenter]
    if args.task != TASK_NAME:
        if any(models) or args.bpe == STEM_AFFIX:
            raise InputError(
                f"to segment the text, give --task {TASK_NAME} and --source-segmenter or --target-segmenter"
            )
    elif not any(models):
        raise InputError(f"--task {TASK_NAME} needs --source-segmenter MODEL or --target-segmenter MODEL")
    elif args.dataset_impl == "raw":
        raise InputError("--dataset-impl raw copies the text unsegmented: use `blimo segment apply` first")
    elif args.only_source and args.target_segmenter:
        raise InputError("--target-segmenter does not go with --only-source")
    elif args.joined_dictionary and not args.only_source and models[0] != models[1]:
        raise InputError(
            "--joined-dictionary needs the same model as --source-segmenter and --target-segmenter "
            "(a stem-affix model leaves other scripts whole)"
        )


def _prepare_segmenters(args: Namespace) -> None:
    """Queue the segmenters for the task, and leave a copy of each with the data."""
    _check_arguments(args)
    if args.task != TASK_NAME:
        return
    sides = [(args.source_lang, args.source_segmenter, args.srcdict)]
    if not args.only_source:
        sides.append((args.target_lang, args.target_segmenter, args.tgtdict))
    segmenters = [Segmenter.load(model) if model else None for _, model, _ in sides]
    SegmentTranslationTask.pending_segmenters = segmenters[:1] if args.joined_dictionary else segmenters
    for lang, _, given_dictionary in sides:
        # fairseq would refuse too, but only after the models that go with that dictionary were replaced.
        existing = Path(args.destdir, f"dict.{lang}.txt" if lang else "dict.txt")
        if existing.exists() and not given_dictionary:
            raise InputError(f"{existing} exists: remove it, or choose another --destdir")
    Path(args.destdir).mkdir(parents=True, exist_ok=True)
    for (lang, _, _), segmenter in zip(sides, segmenters, strict=True):
        if segmenter is not None:
            segmenter.model.save(stored_segmenter(args.destdir, lang))


def add_preprocess_args(parser: ArgumentParser) -> ArgumentParser:
    """fairseq-preprocess takes no options from a task, and shows a task none of its own."""
    _stock_add_preprocess_args(parser)
    group = parser.add_argument_group(f"Segmentation, with --task {TASK_NAME}")
    for side in ("source", "target"):
        group.add_argument(f"--{side}-segmenter", metavar="MODEL", help=f"segment the {side} text with MODEL")
    parse = parser.parse_args

    def parse_and_prepare(*arguments: Any, **keywords: Any) -> Namespace:
        args: Namespace = parse(*arguments, **keywords)
        _prepare_segmenters(args)
        return args

    parser.parse_args = parse_and_prepare  # type: ignore[method-assign, assignment]
    return parser


options.add_preprocess_args = add_preprocess_args

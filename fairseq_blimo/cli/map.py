"""`blimo map`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fairseq_blimo.errors import InputError

if TYPE_CHECKING:
    from fairseq_blimo.mapping import MapConfig, MappingResult

logger = logging.getLogger(__name__)

_POSITIVE = click.IntRange(min=1)
_SAMPLE_RANKS = (10, 20, 40, 70, 100, 150, 200, 300, 400, 600, 800, 1200)
_SHARED_SPACE_SUFFIXES = (".source.vec", ".target.vec", ".transform.npz")


class _NoiseError(click.ClickException):
    exit_code = 3


class _MapCommand(click.Command):
    """Resolves the method while parsing, so that `blimo run` finds a misplaced option before any work."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        remaining = super().parse_args(ctx, args)
        if not ctx.resilient_parsing:
            _resolve_method(ctx)
        return remaining


@click.command(cls=_MapCommand)
@click.argument("source")
@click.argument("target")
@click.option(
    "-o", "--output", required=True, help="The lexicon to write: TSV, or .csv or .html by its name."
)
@click.option(
    "--method",
    type=click.Choice(["counts", "self-learning", "adversarial"]),
    show_default="counts for text, self-learning for vectors",
    help="The last two also write OUTPUT's .source.vec, .target.vec and .transform.npz.",
)
@click.option(
    "--seed-lexicon",
    metavar="FILE",
    multiple=True,
    help="Known word pairs; not for adversarial. May be repeated.",
)
@click.option("--reverse-output", metavar="FILE", help="Also write the lexicon from TARGET to SOURCE.")
@click.option(
    "--pairs-output",
    nargs=2,
    metavar="FILE FILE",
    help="counts: also write the lines of SOURCE and of TARGET that look like translations.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The random seed.")
@click.option("--restarts", type=_POSITIVE, default=12, help="counts: restarts for the initial dictionary.")
@click.option("--rounds", type=_POSITIVE, default=2, help="counts: rounds of back-translation.")
@click.option("--vectors", is_flag=True, help="The inputs are word vectors, though not named *.vec.")
@click.option("--vocab-size", type=_POSITIVE, default=200_000, help="Rows to read of each file of vectors.")
@click.option(
    "--top-k", type=click.IntRange(1, 100), default=5, help="Vector methods: translations per word."
)
@click.option(
    "--loop-words", type=_POSITIVE, default=20_000, help="self-learning: words matched in the loop."
)
@click.option("--steps", type=_POSITIVE, default=31_250, help="adversarial: updates in each of five epochs.")
@click.option("--width", type=_POSITIVE, default=2048, help="adversarial: the discriminator's hidden units.")
@click.option("--rate", type=click.FloatRange(0.001, 10), default=0.1, help="adversarial: the learning rate.")
def command(
    source: str,
    target: str,
    output: str,
    seed_lexicon: tuple[str, ...],
    reverse_output: str | None,
    pairs_output: tuple[str, str] | None,
    vectors: bool,
    vocab_size: int,
    **settings: Any,
) -> None:
    """Find a lexicon from two tokenized monolingual texts, or from two .vec files.

    If the result is noise it is still written, and the exit status is 3.
    """
    from fairseq_blimo.lexicon import Lexicon, read_lexicon
    from fairseq_blimo.lexicon.exporting import export_lexicon
    from fairseq_blimo.mapping import map_texts, map_vectors, read_vectors, write_vectors
    from fairseq_blimo.mapping.transforms import write_transforms
    from fairseq_blimo.mapping.validation import check_text_output
    from fairseq_blimo.text.monolingual import read_monolingual_corpora
    from fairseq_blimo.utils.files import STANDARD_STREAM, open_atomic_output, read_concurrently

    config = _build_config(**settings)
    if config.method != "counts" and output == STANDARD_STREAM:
        raise InputError(f"--method {config.method} writes several files, so -o needs a file name")
    lexicon_paths = [output, reverse_output] if reverse_output else [output]
    lexicon_formats = list(map(_select_lexicon_format, lexicon_paths))
    for path in pairs_output or ():
        check_text_output(path, "--pairs-output writes one sentence per line")
    suffixes = _SHARED_SPACE_SUFFIXES if config.method != "counts" else ()
    space_paths = [str(Path(output).with_suffix(suffix)) for suffix in suffixes]
    _check_paths((source, target, *seed_lexicon), [*lexicon_paths, *(pairs_output or ()), *space_paths])

    seed_entries = Lexicon.concatenate(list(map(read_lexicon, seed_lexicon))) if seed_lexicon else None
    if vectors:
        source_vectors, target_vectors = read_concurrently(
            lambda path: read_vectors(path, vocab_size), (source, target)
        )
        result = map_vectors(source_vectors, target_vectors, config, seed_entries)
    else:
        source_corpus, target_corpus = read_monolingual_corpora([source, target])
        result = map_texts(source_corpus, target_corpus, config, seed_entries)

    lexicons = result.lexicon, result.reverse_lexicon
    for lexicon, path, lexicon_format in zip(lexicons, lexicon_paths, lexicon_formats, strict=False):
        export_lexicon(lexicon, path, lexicon_format)
    if pairs_output:
        with open_atomic_output(pairs_output[0]) as sources, open_atomic_output(pairs_output[1]) as targets:
            sources.writelines(f"{line}\n" for line, _ in result.sentence_pairs)
            targets.writelines(f"{line}\n" for _, line in result.sentence_pairs)
    if result.space:
        write_vectors(result.space.source, space_paths[0])
        write_vectors(result.space.target, space_paths[1])
        write_transforms(result.space.source_transform, result.space.target_transform, space_paths[2])
    _report_result(result, output)


def _resolve_method(context: click.Context) -> None:
    """Set the parameters `vectors` and `method` from the inputs, and refuse options that would be ignored."""
    from fairseq_blimo.mapping.methods import METHODS_BY_OPTION
    from fairseq_blimo.mapping.vectors import is_vector_file

    parameters = context.params
    is_vectors = [parameters["vectors"] or is_vector_file(parameters[side]) for side in ("source", "target")]
    if is_vectors[0] != is_vectors[1]:
        raise InputError("give two texts or two .vec files, not one of each")
    parameters["vectors"] = is_vectors[0]
    method = parameters["method"] = parameters["method"] or ("self-learning" if is_vectors[0] else "counts")
    if is_vectors[0] and method == "counts":
        raise InputError("--method counts needs text; for vectors use self-learning or adversarial")
    for option, methods in METHODS_BY_OPTION.items():
        if context.get_parameter_source(option.replace("-", "_")) is ParameterSource.DEFAULT:
            continue
        if method not in methods:
            raise InputError(f"--{option} is for --method {' or '.join(methods)}, not {method}")
        if option == "vocab-size" and not is_vectors[0]:
            raise InputError("--vocab-size limits the rows read from .vec files, and the inputs are text")


def _build_config(
    restarts: int, rounds: int, loop_words: int, steps: int, width: int, rate: float, **common: Any
) -> "MapConfig":
    from fairseq_blimo.mapping import MapConfig
    from fairseq_blimo.mapping.adversarial import AdversarialConfig
    from fairseq_blimo.mapping.cooccurrence.config import CooccurrenceConfig
    from fairseq_blimo.mapping.self_learning import SelfLearningConfig

    return MapConfig(
        counts=CooccurrenceConfig(restarts=restarts, rounds=rounds),
        self_learning=SelfLearningConfig(loop_words=loop_words),
        adversarial=AdversarialConfig(steps=steps, width=width, rate=rate),
        **common,
    )


def _select_lexicon_format(path: str) -> str:
    from fairseq_blimo.lexicon.exporting import select_export_format

    lexicon_format = select_export_format(path, default="tsv")
    if lexicon_format == "tbx":
        raise InputError(
            f"cannot write {path}: TBX needs language codes; write a .tsv file and run `blimo export`"
        )
    return lexicon_format


def _check_paths(inputs: tuple[str, ...], outputs: list[str]) -> None:
    from fairseq_blimo.utils.files import check_readable, check_writable

    check_readable(*inputs)
    check_writable(*outputs, inputs=inputs)
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise InputError("two of the outputs name the same file")
    if Path(inputs[0]).resolve() == Path(inputs[1]).resolve():
        raise InputError(f"{inputs[0]} is given as both SOURCE and TARGET")


def _report_result(result: "MappingResult", output: str) -> None:
    best_pairs = list(result.lexicon.best().items())
    logger.info("sample pairs, by frequency rank:")
    for rank in _SAMPLE_RANKS:
        if rank <= len(best_pairs):
            logger.info("%6d  %s  %s", rank, *best_pairs[rank - 1])
    description, value, threshold = result.quality
    logger.info("quality %.2f (%s; below %.2f is noise)", value, description, threshold)
    if not result.succeeded:
        raise _NoiseError(
            f"the result is noise (quality {value:.2f}, below {threshold:.2f}: {description}). "
            f"It is in {output}; more running text on one subject, or a correct --seed-lexicon, may help"
        )

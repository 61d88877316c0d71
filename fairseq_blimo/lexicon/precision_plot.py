"""A figure of precision by bin, for several lexicons."""

from collections.abc import Mapping
from pathlib import Path

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.lexicon.evaluation import Evaluation, format_bin_label
from fairseq_blimo.utils.files import StrPath, open_atomic_output

FORMATS = ("png", "svg", "pdf")
_MARKERS = "osD^v<>P"


def check_plot_path(path: StrPath) -> str:
    """The figure's format, from its name, if it can be drawn here."""
    extension = Path(path).suffix.lower().removeprefix(".")
    if extension not in FORMATS:
        raise InputError(f"cannot draw {path}: its name must end in .{', .'.join(FORMATS)}")
    import_extra("matplotlib", extra="plot")
    return extension


def plot_precision(evaluations: Mapping[str, Evaluation], path: StrPath) -> None:
    """Draw one line of P@1 for each named lexicon. All must have been scored with the same bins."""
    extension = check_plot_path(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    bins = [name for name, group in next(iter(evaluations.values())).bins.items() if group.words]
    lines = []
    for number, evaluation in enumerate(evaluations.values()):
        precisions = [evaluation.bins[name].p_at_1 or 0.0 for name in bins]
        lines += axes.plot(precisions, marker=_MARKERS[number % len(_MARKERS)], clip_on=False)
    labels = [format_bin_label(name).partition(" ")[2] for name in bins]
    axes.set_xticks(range(len(bins)), labels, rotation=45 if len(bins) > 6 else 0)
    by_rank = bins[0].startswith("rank")
    axes.set_xlabel("Rank in the gold dictionary" if by_rank else "Times seen in the source text")
    axes.set(ylabel="P@1 (%)", ylim=(0, 100))
    axes.grid(alpha=0.3)
    for name in axes.legend(lines, list(evaluations)).get_texts():
        name.set_parse_math(False)
    with rc_context({"svg.fonttype": "none"}), open_atomic_output(path, binary=True) as output:
        figure.savefig(output, format=extension, dpi=150)

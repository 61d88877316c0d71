import numpy as np
import pytest

from fairseq_blimo.alignment.word import SymmetrizationHeuristic, WordAlignments
from fairseq_blimo.alignment.word.pharaoh import write_alignments
from fairseq_blimo.cli.align import command
from fairseq_blimo.synthetic import SyntheticPair

PAIR = SyntheticPair(words=80)


def write_files(directory, sides):
    for name, lines in zip(("source", "target"), sides, strict=True):
        (directory / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return directory / "source", directory / "target"


def get_linked_words(output, source_lines, target_lines):
    return [
        (source.split()[row], target.split()[column])
        for links, source, target in zip(output.split("\n")[:-1], source_lines, target_lines, strict=True)
        for row, column in (map(int, link.split("-")) for link in links.split())
    ]


@pytest.mark.parametrize("seed", range(5))
def test_pharaoh_output_equals_python_formatting(seed, tmp_path):
    rng = np.random.default_rng(seed)
    offsets = np.append(0, np.cumsum(rng.integers(0, 4, 30)))
    rows, columns = (10 ** rng.uniform(0, seed + 1, (2, offsets[-1]))).astype(np.int32) - 1
    alignments = WordAlignments(offsets, rows, columns, None)
    write_alignments(alignments, tmp_path / "links")
    expected = [
        " ".join(f"{row}-{column}" for row, column in alignments.get_links(index)) for index in range(30)
    ]
    assert (tmp_path / "links").read_text() == "\n".join(expected) + "\n"


def test_tokenized_input_gives_one_line_per_pair_and_ignores_case(blimo, tmp_path):
    sources, targets = PAIR.sentences(300)
    sources[5], targets[9] = "", ""
    paths = write_files(tmp_path, ([line.capitalize() for line in sources], targets))
    output = blimo("align", *paths, "--tokenized", "-o", "-").stdout
    linked_words, translations = get_linked_words(output, sources, targets), PAIR.lexicon.best()
    assert sum(translations[source] == target for source, target in linked_words) > 0.98 * len(
        " ".join(sources).split()
    )


def test_raw_input_positions_count_tokens_of_tokenize_command(blimo, tmp_path):
    sides = [[f"({line.replace(' ', ', ', 1)})." for line in side] for side in PAIR.sentences(300)]
    paths = write_files(tmp_path, sides)
    output = blimo("align", *paths, "-s", "xx", "-t", "xx", "-o", "-").stdout
    tokenized = [
        blimo("tokenize", "--lang", "xx", stdin=path.read_text()).stdout.splitlines() for path in paths
    ]
    translations = PAIR.lexicon.best()
    is_correct = [
        translations.get(source, source) == target for source, target in get_linked_words(output, *tokenized)
    ]
    assert np.mean(is_correct) > 0.95


def test_invalid_input_gives_one_line_error_and_no_output(blimo_error, tmp_path):
    source, target = write_files(tmp_path, ("abc", "xy"))
    assert f"{source} has 3 lines but {target} has 2" in blimo_error(
        "align", source, target, "-o", tmp_path / "links"
    )
    assert "also an input" in blimo_error("align", source, target, "-o", source)
    assert not (tmp_path / "links").exists()


def test_symmetrization_option_lists_every_heuristic():
    (option,) = (parameter for parameter in command.params if parameter.name == "symmetrization")
    assert list(option.type.choices) == [heuristic.value for heuristic in SymmetrizationHeuristic]

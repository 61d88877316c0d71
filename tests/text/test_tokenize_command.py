import gzip
import subprocess
import sys

from fairseq_blimo.text.parallel import ParallelText, ReadingConfig

COMMAND = [sys.executable, "-m", "fairseq_blimo", "tokenize", "--lang", "xx", "--lowercase"]
ELIDED_LINES = [f"Z'word{letter} is 'word{letter}'. see <a b='c d'>it</a>." for letter in "abcdefghijkl"] + [
    f"word{letter}" for letter in "abcdefghijkl"
]


def test_empty_lines_are_kept(blimo):
    tokens = blimo("tokenize", "--lang", "mn", "--lowercase", stdin="\ufeffСайн уу?\r\n\nТийм.").stdout
    assert tokens == "сайн уу ?\n\nтийм .\n"
    assert blimo("tokenize", "--lang", "mn", "--detokenize", stdin=tokens).stdout == "сайн уу?\n\nтийм.\n"


def test_compressed_input_is_read(blimo):
    assert blimo("tokenize", "--lang", "en", stdin=gzip.compress(b"Yes.\n")).stdout == b"Yes .\n"


def test_file_input_gives_tokens_that_induce_counts(blimo, tmp_path):
    path = tmp_path / "train.xx"
    path.write_text("\n".join(ELIDED_LINES), encoding="utf-8")
    expected = list(ParallelText.read(path, path, ReadingConfig(source_lang="xx")).source.tokens.lines())
    assert expected[0] == "z' worda is ' worda ' . see <a b='c d'> it </a> ."
    with path.open() as file:
        assert subprocess.check_output(COMMAND, stdin=file, text=True).splitlines() == expected
    assert blimo("tokenize", "--lang", "xx", "--text", path, stdin="z'other").stdout == "z' other\n"


def test_pipe_is_answered_before_next_line():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line, expected in (("A.\n", "a .\n"), ("\n", "\n"), ("Yes, b\n", "yes , b\n")):
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline() == expected

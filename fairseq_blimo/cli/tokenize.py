"""`blimo tokenize`."""

import os
import stat
import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus


@click.command()
@click.option("--lang", required=True, help="Language code, such as en, mn, zh or ja.")
@click.option("--lowercase", is_flag=True, help="Write the tokens in lower case.")
@click.option("--characters", is_flag=True, help="Split Chinese or Japanese into characters, not words.")
@click.option("--detokenize", is_flag=True, help="Put tokens together again, for output.")
@click.option(
    "--text",
    metavar="FILE",
    help="Raw text to learn the orthography from.  [default: the input, if it is a file and not a pipe]",
)
def command(lang: str, lowercase: bool, characters: bool, detokenize: bool, text: str | None) -> None:
    """Split raw text into tokens, from standard input to standard output, line for line."""
    from fairseq_blimo.text.streaming import convert_standard_input
    from fairseq_blimo.text.tokenizers import Tokenizer
    from fairseq_blimo.utils.files import STANDARD_STREAM

    if detokenize and lowercase:
        raise click.UsageError("--lowercase does not go with --detokenize")
    if text == STANDARD_STREAM:
        raise click.UsageError("--text must name a file: standard input is the text to tokenize")
    tokenizer = Tokenizer(lang, lowercase=lowercase, characters=characters)
    is_file = stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
    if text is not None or (is_file and not detokenize):
        tokenizer = Tokenizer.train(
            _read_training_text(text), lang, lowercase=lowercase, characters=characters
        )
    convert = tokenizer.detokenize if detokenize else tokenizer.tokenize
    convert_standard_input(lambda lines: map(convert, lines))


def _read_training_text(path: str | None) -> "Corpus":
    """The file at `path`, or else standard input, which is then rewound."""
    from fairseq_blimo.text.corpus import Corpus
    from fairseq_blimo.utils.files import STANDARD_STREAM

    if path is not None:
        return Corpus.read(path)
    position = os.lseek(sys.stdin.fileno(), 0, os.SEEK_CUR)
    text = Corpus.read(STANDARD_STREAM)
    os.lseek(sys.stdin.fileno(), position, os.SEEK_SET)
    return text

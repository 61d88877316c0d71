"""`blimo embed`."""

from typing import Any

import click

_POSITIVE = click.IntRange(min=1)


@click.command()
@click.argument("text")
@click.option("-o", "--output", required=True, help="The .vec file to write.")
@click.option("--dimension", type=click.IntRange(min=2), default=100, help="The dimension of a vector.")
@click.option("--epochs", type=_POSITIVE, show_default="5 to 20, by size", help="Passes over the text.")
@click.option("--min-count", type=_POSITIVE, default=5, help="Rarer words get no vector.")
@click.option("--window", type=_POSITIVE, default=5, help="Context words on each side.")
@click.option("--subwords/--no-subwords", default=True, help="Add character 3- to 6-grams.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The random seed.")
def command(text: str, output: str, **settings: Any) -> None:
    """Train fastText word vectors on tokenized TEXT."""
    from fairseq_blimo.mapping.fasttext import EmbedConfig, embed
    from fairseq_blimo.mapping.validation import check_text_output, check_tokenized
    from fairseq_blimo.mapping.vectors import write_vectors
    from fairseq_blimo.text.monolingual import read_monolingual_corpora
    from fairseq_blimo.utils.files import check_writable

    check_text_output(output, "vectors are written in the .vec text format")
    check_writable(output, inputs=(text,))
    (corpus,) = read_monolingual_corpora([text])
    check_tokenized(corpus)
    write_vectors(embed(corpus, EmbedConfig(**settings)), output)

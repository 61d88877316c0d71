"""`blimo align`: word alignments of parallel text."""

import logging

import click

logger = logging.getLogger(__name__)


@click.command()
@click.argument("source")
@click.argument("target")
@click.option("-o", "--output", required=True, help="The alignments, in Pharaoh format.")
@click.option("-s", "--source-lang", metavar="LANG", help="The source is raw text in this language.")
@click.option("-t", "--target-lang", metavar="LANG", help="The target is raw text in this language.")
@click.option("--tokenized", is_flag=True, help="Never tokenize: split at spaces only.")
@click.option(
    "--symmetrization",
    type=click.Choice(["intersection", "grow-diag", "grow-diag-final-and", "grow-diag-final", "union"]),
    default="grow-diag",
    help="How to combine the two directions; recall increases in this order.",
)
def command(
    source: str,
    target: str,
    output: str,
    source_lang: str | None,
    target_lang: str | None,
    tokenized: bool,
    symmetrization: str,
) -> None:
    """Align the words of parallel text.

    Line n of SOURCE translates line n of TARGET, and line n of the output has its links as i-j, with token
    positions from 0. Raw text is split into the tokens that `blimo tokenize` gives.
    """
    from fairseq_blimo.alignment.word import SymmetrizationHeuristic, WordAligner, WordAlignerConfig
    from fairseq_blimo.alignment.word.pharaoh import write_alignments
    from fairseq_blimo.text.formats.line_aligned import read_line_aligned_files
    from fairseq_blimo.text.tokenized_text import TokenizedText
    from fairseq_blimo.utils.files import check_readable, check_writable

    if tokenized and (source_lang or target_lang):
        raise click.UsageError("-s and -t select a tokenizer, so they have no effect with --tokenized")
    check_readable(source, target)
    check_writable(output, inputs=(source, target))
    corpora = []
    for corpus, language in zip(
        read_line_aligned_files(source, target), (source_lang, target_lang), strict=True
    ):
        has_upper_case = any(word != word.lower() for word in corpus.vocabulary.words)
        text = TokenizedText.from_corpus(
            corpus, corpus, language, tokenized, "lower" if has_upper_case else "keep"
        )
        if text.is_raw:
            logger.info(
                "positions count the tokens of: blimo tokenize --lang %s < %s", text.language, corpus.name
            )
        corpora.append(text.tokens)
    alignments = WordAligner(WordAlignerConfig(symmetrization=SymmetrizationHeuristic(symmetrization))).align(
        *corpora
    )
    write_alignments(alignments, output)
    logger.info("wrote %d links of %d sentence pairs to %s", alignments.offsets[-1], len(alignments), output)

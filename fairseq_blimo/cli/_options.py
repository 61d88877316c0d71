"""Options that several subcommands share."""

import click


def _parse_column_pair(
    _context: click.Context, _option: click.Parameter, value: str | None
) -> list[str] | None:
    columns = None if value is None else [column.strip() for column in value.split(",")]
    if columns and (len(columns) != 2 or columns[0] == columns[1]):
        raise click.BadParameter("give two columns, as in 1,2 or English,French")
    return columns


format_option = click.option(
    "--format",
    type=click.Choice(["tsv", "bars", "csv", "tmx", "po"]),
    help="Of a file that holds both sides; bars is |||.  [default: by its name and first lines]",
)
columns_option = click.option(
    "--columns", metavar="A,B", callback=_parse_column_pair, help="Of a table, by heading or number."
)
source_column_option = click.option(
    "-s", "--source-lang", metavar="LANG", help="In a word list headed by languages, the source column."
)
target_column_option = click.option(
    "-t", "--target-lang", metavar="LANG", help="Likewise, the target column."
)

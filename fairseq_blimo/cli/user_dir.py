"""`blimo user-dir`"""

import click

import fairseq_blimo


@click.command()
def command() -> None:
    """Print the path to give to fairseq's --user-dir."""
    click.echo(fairseq_blimo.__path__[0])

"""`cardwright catalog`."""

import click


@click.group("catalog")
def command() -> None:
    """Keep an organisation's agents: owned, reviewed, watched and searchable.

    \b
    Example:
      cardwright catalog serve --demo
    """

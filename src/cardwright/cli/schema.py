"""`cardwright schema`."""

import click

from cardwright.cli.output import say_json
from cardwright.report.json_schemas import SCHEMAS


@click.command("schema")
@click.argument("kind", type=click.Choice(list(SCHEMAS), case_sensitive=False))
def command(kind: str) -> int:
    """Print the JSON Schema of a 1.0 card or of a policy, for an editor.

    \b
    Example:
      cardwright schema card > card.schema.json
    """
    say_json(SCHEMAS[kind]())
    return 0

"""`cardwright rules`."""

import click

from cardwright.cli.output import format_option, say, say_json
from cardwright.report.rules import rule_help, rule_line
from cardwright.rules.registry import RULES, rule_named


@click.command("rules")
@click.argument("rule_id", metavar="[ID]", required=False)
@format_option
def command(rule_id: str | None, output_format: str) -> int:
    """List the lint rules, or explain one.

    \b
    Example:
      cardwright rules old-field
    """
    rules = [rule_named(rule_id)] if rule_id else list(RULES.values())
    if output_format == "json":
        say_json({"rules": [rule.to_dict() for rule in rules]})
    else:
        say(rule_help(rules[0]) if rule_id else "\n".join(map(rule_line, rules)))
    return 0

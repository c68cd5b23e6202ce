"""`cardwright discover`."""

from pathlib import Path

import click

from cardwright.api import discover
from cardwright.card.interfaces import STANDARD_BINDINGS
from cardwright.card.schema import FOLDED, GENERATIONS, fold
from cardwright.card.selection import Needs
from cardwright.cli.output import format_option, say, say_json
from cardwright.cli.sources import Access, access_options
from cardwright.discovery.locate import Content
from cardwright.report.summary import summary
from cardwright.text import shown


@click.command("discover")
@click.argument("target")
@click.option("--binding", "bindings", multiple=True, help="A binding that you support.  [default: the standard three]")
@click.option("--protocol-version", "versions", multiple=True, help="An A2A version that you support.  [default: all]")
@click.option("--extension", "extensions", multiple=True, metavar="URI", help="An extension that you support.")
@click.option(
    "--require",
    "required",
    multiple=True,
    metavar="NEED",
    help="streaming, push-notifications, extended-agent-card, skill:ID, input:TYPE or output:TYPE.",
)
@click.option("--skill", "skills", multiple=True, metavar="ID", help="The same as --require skill:ID.")
@format_option
@access_options
def command(
    target: str,
    bindings: tuple[str, ...],
    versions: tuple[str, ...],
    extensions: tuple[str, ...],
    required: tuple[str, ...],
    skills: tuple[str, ...],
    output_format: str,
    access: Access,
) -> int:
    """Find an agent's card, and choose the interface to call.

    TARGET is a host, a base URL, a card's URL, a file or -.

    \b
    Example:
      cardwright discover agent.acme.dev --require streaming --binding JSONRPC
    """
    wanted = _wanted([*required, *(f"skill:{skill}" for skill in skills)])
    needs = Needs(
        bindings=bindings or STANDARD_BINDINGS,
        protocol_versions=versions or GENERATIONS,
        extensions=extensions,
        **wanted,
    )
    place = access.place(target)
    found = discover(
        place.data if isinstance(place, Content) else place if isinstance(place, Path) else target,
        needs=needs,
        credentials=access.credentials([place]),
        allow_hosts=access.allowed([place]),
        ca_file=access.ca_file,
        proxy=access.proxy_url(),
        limits=access.limits,
    )
    if output_format == "json":
        say_json(found.to_dict())
    else:
        source = f"{shown(found.source or 'standard input')} (an A2A {found.received.generation} card)"
        route = [source, *(f"redirected to {shown(url)}" for url in found.redirects)]
        say(summary(found.card, found.interface, found.passed_over, found.findings, [("Card", route)]))
    return 0


def _wanted(required: list[str]) -> dict[str, list[str]]:
    """Sort needs by kind. Without a prefix, a media type is an input and an unknown word a skill."""
    prefixes = {"skill": "skills", "input": "input_modes", "output": "output_modes"}
    wanted: dict[str, list[str]] = {}
    for need in required:
        prefix, _, rest = need.partition(":")
        if prefix in prefixes and rest:
            kind, need = prefixes[prefix], rest
        elif fold(need) in FOLDED["AgentCapabilities"] or "://" in need:
            kind = "capabilities"
        else:
            kind = "input_modes" if "/" in need else "skills"
        wanted.setdefault(kind, []).append(need)
    return wanted

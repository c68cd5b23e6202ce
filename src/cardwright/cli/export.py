"""`cardwright export`."""

from pathlib import Path

import click

from cardwright.cli.output import format_option, remark, say, say_json
from cardwright.cli.publishing import Publishing, publishing_options
from cardwright.cli.trusting import show_notices
from cardwright.publish.publication import JWKS_PATH
from cardwright.storage.files import file_error, read_file, write_file
from cardwright.text import counted, printable

# A static host works out the rest from the file.
_TO_SET = (b"content-type", b"cache-control", b"access-control-allow-origin", b"x-content-type-options")
_MARK = "# Written by cardwright export.\n"


@click.command("export")
@publishing_options
@click.option("--out", "-o", "folder", default="site", show_default=True, metavar="DIR", help="The site's root folder.")
@format_option
def command(publishing: Publishing, folder: str, output_format: str) -> int:
    """Write the files that `serve` would serve, for a static host or CDN, and print the headers to set.

    \b
    Example:
      cardwright export agent-card.json --keyring keys --expires 90d --out public
    """
    show_notices()
    documents = publishing.app(publishing.agents(static=True)).documents()
    headers = {
        path: {name.decode().title(): value.decode() for name, value in document.headers if name in _TO_SET}
        for path, document in documents.items()
    }
    # Keys first, so that a host which serves this very folder never has a card without its key.
    for path in sorted(documents, key=lambda path: not path.endswith(JWKS_PATH)):
        target = Path(folder, path.lstrip("/"))
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise file_error("make", target.parent, error) from None
        write_file(target, documents[path].body)
    rules = "".join(
        f"{path}\n" + "".join(f"  {name}: {value}\n" for name, value in each.items()) for path, each in headers.items()
    )
    rules_file = Path(folder, "_headers")
    if rules_file.exists() and not read_file(rules_file, len(_MARK)).startswith(_MARK.encode()):
        remark(f"{printable(str(rules_file))} is the site's own, and was left alone. Add the headers to it.")
    else:
        write_file(rules_file, (_MARK + rules).encode())
    if output_format == "json":
        say_json({"files": [{"path": path, "headers": each} for path, each in headers.items()]})
    else:
        say(rules.rstrip())
    renewal = (
        f" Export again before the signatures expire, in {publishing.expires}."
        if publishing.expires and publishing.keyring
        else ""
    )
    remark(f"Wrote {counted(len(documents), 'file')} to {printable(folder)}.{renewal}")
    return 0

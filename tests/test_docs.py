"""The docs' samples run, their links lead somewhere, and their tables match the code."""

import dataclasses
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT

from cardwright import Limits

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:console|python)")], ids=lambda page: page.name
)
def test_the_samples_run(cli, page):
    shutil.copytree(ROOT / "examples", "examples")
    for command in re.findall(r"^\$ cardwright (.*)", "".join(blocks(page, "console")), re.MULTILINE):
        command, _, target = command.partition(" > ")
        outcome = cli(*shlex.split(command, comments=True))
        assert outcome.status == 0, (command, outcome.err)
        if target:
            Path(target.split()[0]).write_text(outcome.out)
    for sample in blocks(page, "python"):
        exec(sample, {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        text = (page.parent / target if target else page).read_text()
        headings = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings, (target, anchor)


def test_the_table_of_limits():
    table = dict(re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs" / "limits.md").read_text(), re.MULTILINE))
    assert {name: int(value.replace(",", "")) for name, value in table.items()} == dataclasses.asdict(Limits())

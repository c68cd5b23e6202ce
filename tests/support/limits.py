"""The numbers of docs/limits.md, and a way to try one under caps on memory and time."""

import ast
import re

from support import ROOT
from support.children import in_child

STATED, STATED_OF_THE_CATALOG = (
    {
        name: int(number.replace(",", ""))
        for name, number in re.findall(r"^\| ([^|]+) \| ([\d,]+) \|", part, re.MULTILINE)
    }
    for part in (ROOT / "docs" / "limits.md").read_text().split("| In the catalog |")
)


class Probes(dict):
    def __call__(self, row, at, past):
        """Declare what a function gives at the number in that row of the page, and at the next one."""

        def declare(function):
            self[function.__name__] = (row, at, past)
            return function

        return declare


def capped(function, *arguments):
    ended = in_child(function, *arguments)
    assert ended.status == 0, ended.err
    return ast.literal_eval(ended.out)

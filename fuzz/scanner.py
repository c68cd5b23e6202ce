"""Any bytes are parsed or refused with a place, and the scanner finds each value where the standard parser does."""

import json
from functools import partial

from mutations import splice

from cardwright import CardError
from cardwright.document.parse import parse
from cardwright.document.pointer import walk
from cardwright.document.scanner import Lines, find_spans

SEEDS = [
    b'{"a": 1, "a": 2}',
    b'{"a/b": [1e+5, -0.0, true, null], "": {"\\u00e9\\"": "\\\\"}}',
    b'\xef\xbb\xbf{ // one\r\n "a": [1, /* two */ 2,],\r}',
]
_TOKENS = [*'{}[]",:\\\r\n\t\x00\xa0\u201c\u2028', "//", "/*", "*/", '"a":', "\\ud800", "1e999", "NaN", "9" * 400]
mutate = partial(splice, tokens=_TOKENS)


def check(data: bytes) -> None:
    for served in (False, True):
        try:
            document = parse(data, served=served)
        except CardError as error:
            line, column = error.details.get("line", 1), error.details.get("column", 1)
            assert 1 <= line <= 1 + data.count(b"\n") + data.count(b"\r")
            assert 1 <= column <= 1 + len(data)
            continue
        text, values, decoder = document.text, dict(walk(document.value)), json.JSONDecoder()
        assert len(text) == len(data.decode("utf-8-sig"))
        for path, span in find_spans(text, values).items():
            assert decoder.raw_decode(text, span.start)[0] == values[path]
            assert span.key == span.start or decoder.raw_decode(text, span.key)[0] == path[-1]
            assert min(Lines(text).position(span.key)) >= 1

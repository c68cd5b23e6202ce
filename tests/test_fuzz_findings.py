"""One test for each kind of fault that `make fuzz` has found."""

import pytest
from support import card
from support.servers import CARD_PATH, Reply

import cardwright
from cardwright.freshness import http_date


@pytest.mark.parametrize("rest", [":", ": :", ":}", ":,", ": ]]"])
def test_a_repeated_key_is_named_even_if_no_value_follows(rest):
    (finding,) = cardwright.lint('{"b": {"a": 1}, "a": 1,\n"a"' + rest).findings
    assert (finding.pointer, finding.line, finding.column) == ("/a", 2, 1)


@pytest.mark.parametrize(
    "text", ["Thu, 01 Jan 2026 00:00:00 GMT", "Thursday, 01-Jan-26 00:00:00 GMT", "Thu Jan  1 00:00:00 2026"]
)
def test_a_date_is_read_in_each_form_of_rfc_9110_unless_a_number_is_out_of_range(text):
    assert http_date(text) == 1_767_225_600
    assert http_date(text.replace("00:00:00", "9" * 400 + ":00:00")) is None
    assert http_date(text.replace("00:00:00", "25:00:00")) is None


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
@pytest.mark.parametrize("value", ['"a\x01"', '"a\x7f"', '"\xff"'])
def test_a_validator_that_cannot_be_sent_back_is_gone_without(site, resolving, header, value):
    server = site({CARD_PATH: Reply(card(), headers={"Cache-Control": "max-age=0", header: value})})
    resolve = resolving()
    assert [resolve(server.url).cache for _ in range(2)] == ["miss", "miss"]

"""Whatever an origin's headers say, a response is never used past the caller's bounds."""

from functools import partial
from math import isfinite

from mutations import splice

from cardwright import freshness

NOW = 1_767_225_600.0
TERMS = freshness.Terms(default=300, ceiling=3600, stale_if_error=600)
_NAMES = ("cache-control", "expires", "date", "age", "retry-after", "etag", "last-modified", "vary")
_DATES = ("Thu, 01 Jan 2026 00:00:00 GMT", "Thursday, 01-Jan-26 00:10:00 GMT", "Thu Jan  1 00:00:00 2026")

# One line for each of the headers above.
SEEDS = [
    f'max-age=60, stale-if-error="30"\n\n{_DATES[0]}\n5\n7\nW/"a"\n{_DATES[2]}\nAccept'.encode(),
    f"private\n{_DATES[1]}\n{_DATES[2]}\n\n{_DATES[1]}".encode(),
]
_TOKENS = [*'\n,=";:-+. \\*0\xb2\u0663', "no-store", "no-cache", "must-revalidate", "+9999", "9" * 20, "9" * 400]
mutate = partial(splice, tokens=[*_TOKENS, *_DATES])


def check(data: bytes) -> None:
    lines = data.decode(errors="surrogateescape").split("\n")
    headers = {name: line for name, line in zip(_NAMES, lines, strict=False) if line}
    found = freshness.freshness(headers, NOW - 1, NOW, TERMS)
    assert isfinite(found.initial_age)
    assert found.initial_age >= 0
    assert found.fresh_until <= found.on_error_until <= found.offline_until <= NOW + TERMS.ceiling
    assert found.on_error_until <= found.fresh_until + TERMS.stale_if_error
    assert isfinite(freshness.redirect_lifetime(302, headers, NOW))
    assert 0 <= (freshness.retry_after(headers, NOW) or 0) < 2**40
    assert freshness.updated(headers, headers) is not None
    assert all(value.isascii() and value.isprintable() for value in freshness.validators(headers).values())

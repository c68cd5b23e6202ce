"""Tries a target's URLs in turn, until one gives a card."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from cardwright.card.reader import Reading, read
from cardwright.discovery.locate import Remote
from cardwright.errors import AuthError, CardwrightError, FetchError
from cardwright.limits import Limits
from cardwright.net.addresses import AddressRules
from cardwright.net.credentials import Credential
from cardwright.net.transport import Response, Transport
from cardwright.text import shown

# Answers that say "no card here", as opposed to "the card is broken" or "the server is in trouble".
_NOTHING_HERE = ("not-found", "html-page", "empty", "not-a-card")
# An older agent guards every path but its own card's.
_GUARDED = ("unauthorized", "forbidden")


@dataclass(frozen=True)
class Fetched:
    url: str
    """The URL that was asked for."""
    response: Response
    reading: Reading


async def fetch_card(
    transport: Transport, remote: Remote, rules: AddressRules, credentials: Sequence[Credential], limits: Limits
) -> Fetched:
    """Fetch and read a card within one deadline. A failure lists each URL tried and what came back."""
    authenticated = any(credential.is_for(remote.origin) for credential in credentials)
    failures: list[tuple[str, CardwrightError]] = []
    url = remote.urls[0]
    try:
        async with asyncio.timeout(limits.timeout):
            for url in remote.urls:
                try:
                    response = await transport.get(url, rules, credentials)
                    check_status(response, authenticated)
                    return Fetched(url, response, read(response.body, limits, served=True))
                except CardwrightError as error:
                    failures.append((url, error))
                    if error.code not in (_NOTHING_HERE if authenticated else _NOTHING_HERE + _GUARDED):
                        break
    except TimeoutError:
        failures.append((url, timed_out(limits)))
    raise _most_telling(failures)


def timed_out(limits: Limits) -> FetchError:
    return FetchError("timeout", f"no complete answer within {limits.timeout:g} s", "Try again, or raise --timeout.")


def check_status(response: Response, authenticated: bool) -> None:
    status = response.status
    if 200 <= status < 300:
        return
    said = f"HTTP {status}" + (f" from {shown(response.url)}" if response.redirects else "")
    if status == 401:
        challenge = response.headers.get("www-authenticate", "").partition(" ")[0]
        wanted = f"; the server asks for {shown(challenge, 30)}" if challenge else ""
        problem = (
            "the credentials were refused" if authenticated and not response.redirects else "credentials are needed"
        )
        hint = "Pass them with --bearer-env or --header-env. They reach another origin only with --credential-origin."
        raise AuthError("unauthorized", f"{said}: {problem}{wanted}", hint)
    if status == 403:
        raise AuthError(
            "forbidden", f"{said}: access is denied", "Ask the agent's owner, or check a firewall's bot rules."
        )
    if status == 429:
        wait = response.headers.get("retry-after")
        message = f"{said}: too many requests" + (f"; retry after {shown(wait, 40)}" if wait else "")
        raise FetchError("rate-limited", message, "Wait, then try again.")
    if status >= 500 or status == 408:
        raise FetchError("server-error", f"{said}: the server failed", "Try again later, or tell the agent's owner.")
    hint = "Check the host and the path. A proxy in front of the agent must pass /.well-known/ on."
    raise FetchError("not-found", f"{said}: no card here", hint)


def _most_telling(failures: list[tuple[str, CardwrightError]]) -> CardwrightError:
    # The third URL is a guess that the base is itself the card, so its failure says little.
    error = next((error for _, error in failures[:2] if error.code != "not-found"), failures[0][1])
    tried = [{"url": shown(url, 2000), "code": each.code, "message": each.message} for url, each in failures]
    message = "; ".join(f"{each['url']}: {each['message']}" for each in tried)
    return type(error)(error.code, message, error.hint, **error.details, tried=tried)

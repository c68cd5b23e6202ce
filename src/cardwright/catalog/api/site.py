"""What the routes of one server share, and how a request gets its desk."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from cardwright.catalog.access import ANONYMOUS, Actor
from cardwright.catalog.api.oidc import Provider
from cardwright.catalog.service.catalog import Catalog
from cardwright.catalog.service.credentials import TOKEN_PREFIX, actor_of_token
from cardwright.catalog.service.desk import Desk
from cardwright.errors import AuthError, FetchError

DEFAULT_RATE = 300


@dataclass(frozen=True)
class Site:
    catalog: Catalog
    public: bool = False
    """Whether anyone may read the entries that are classed public."""
    public_url: str | None = None
    oidc: Provider | None = None
    rate: int = DEFAULT_RATE
    """Requests in a second from one caller, or from one address without credentials. 0 for no limit."""
    _limiter: FixedWindowRateLimiter = field(
        default_factory=lambda: FixedWindowRateLimiter(MemoryStorage()), repr=False
    )

    def base_url(self, request: Request) -> str:
        return self.public_url or str(request.base_url).rstrip("/")

    def throttle(self, request: Request, actor: Actor | None) -> None:
        is_known = actor is not None and actor is not ANONYMOUS
        key = actor.name if actor and is_known else request.client.host if request.client else ""
        if self.rate and not self._limiter.hit(RateLimitItemPerSecond(self.rate), key):
            raise FetchError("rate-limited", f"more than {self.rate} requests in a second", "Wait, then try again.")

    async def actor_of_bearer(self, token: str) -> Actor | None:
        if token.startswith(TOKEN_PREFIX):
            return await run_in_threadpool(actor_of_token, self.catalog, token)
        if self.oidc and self.oidc.settings.audience:
            claims = await self.oidc.claims(token, self.oidc.settings.audience)
            return self.oidc.actor(claims) if claims else None
        return None

    def desk(self, request: Request, actor: Actor) -> Desk:
        """Refuses a caller without a role, unless the catalog is public. It may block, so call it in a thread."""
        request.state.actor = actor.name
        if not self.public:
            actor.require("reader")
        self.catalog.follow_policy()
        return self.catalog.desk(actor, self.base_url(request))


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


_BEARER = HTTPBearer(auto_error=False, scheme_name="bearer", description="An API token, or a JWT of the OIDC provider.")


async def _admit(request: Request) -> Desk:
    site, given = site_of(request), await _BEARER(request)
    # Credentials that fail never fall back to the public's view, which would look like entries gone missing.
    actor = None if "authorization" in request.headers else ANONYMOUS
    if given:
        actor = await site.actor_of_bearer(given.credentials)
    site.throttle(request, actor)
    if actor is None:
        raise AuthError("unauthorized", "the token was refused", "It may be mistyped, revoked or expired.")
    return await run_in_threadpool(site.desk, request, actor)


class AdmittingRoute(APIRoute):
    """Checks the caller and its rate first. FastAPI would parse the body before it runs any dependency."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def admit_and_handle(request: Request) -> Response:
            request.state.desk = await _admit(request)
            return await handle(request)

        return admit_and_handle


async def _desk(request: Request, _declared: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]) -> Desk:
    return getattr(request.state, "desk", None) or await _admit(request)


CallersDesk = Annotated[Desk, Depends(_desk)]

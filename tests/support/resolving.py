"""A resolver that synchronous tests can drive, on a clock that they move."""

import asyncio

from cardwright import CardwrightError, Policy, Resolver
from support.signing import NOW


class Driven:
    def __init__(self, policy=None, **options):
        self.now = NOW.timestamp()
        self.runner = asyncio.Runner()
        policy = Policy.from_toml(policy) if isinstance(policy, str) else policy
        self.resolver = Resolver(
            **{"policy": policy, "allow_hosts": ["127.0.0.0/8"], "retries": 0, "clock": lambda: self.now, **options}
        )

    def __call__(self, target, *, after=0, **options):
        """Resolve `after` more seconds. Returns the result or the error."""
        self.now += after
        try:
            return self.runner.run(self.resolver.resolve(target, **options))
        except CardwrightError as error:
            return error

    def close(self):
        self.runner.run(self.resolver.close())
        self.runner.close()


def outcome(result):
    """A result's cache status, or an error's code."""
    return result.code if isinstance(result, CardwrightError) else result.cache


def decision(result):
    """The trust decision and the signature's status."""
    trust = result.details["trust"] if isinstance(result, CardwrightError) else result.trust.to_dict()
    return trust["decision"], trust["status"]

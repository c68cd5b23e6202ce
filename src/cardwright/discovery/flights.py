"""Lets concurrent callers share one piece of work."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Flights(Generic[K]):
    """The work runs as a task of its own, so a caller that is cancelled takes no other with it."""

    def __init__(self) -> None:
        self._current: dict[K, asyncio.Task[Any]] = {}
        self._running: set[asyncio.Task[Any]] = set()

    def __contains__(self, key: K) -> bool:
        return key in self._current

    async def join(self, key: K, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self._current.get(key)
        if task is None or task.done():
            task = self._current[key] = asyncio.create_task(work())
            self._running.add(task)
            task.add_done_callback(lambda done: self._landed(key, done))
        result: T = await asyncio.shield(task)
        return result

    def _landed(self, key: K, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if self._current.get(key) is task:
            del self._current[key]
        if not task.cancelled():
            task.exception()  # Every caller may have left, and asyncio would log it as lost.

    def is_current(self, key: K) -> bool:
        """Whether the calling task is still the one that new callers would join."""
        return self._current.get(key) is asyncio.current_task()

    def detach(self, outdated: Callable[[K], bool]) -> None:
        """Let work finish for those who wait, but have new callers start afresh."""
        self._current = {key: task for key, task in self._current.items() if not outdated(key)}

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

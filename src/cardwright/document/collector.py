"""Keeps the cycle collector from making work on a large document slower than linear."""

import gc
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def collector_paused(work: Callable[P, T]) -> Callable[P, T]:
    """For work that never waits. It builds only trees, which the collector would search again and again in vain."""

    @wraps(work)
    def paused(*arguments: P.args, **options: P.kwargs) -> T:
        if not gc.isenabled():
            return work(*arguments, **options)
        gc.disable()
        try:
            return work(*arguments, **options)
        finally:
            gc.enable()

    return paused

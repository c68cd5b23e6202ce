"""Logs a failure that must not stop the server."""

import logging

from cardwright.errors import CardwrightError

_log = logging.getLogger("cardwright")


def log_failure(consequence: str, error: Exception) -> None:
    """The application's own signers and callbacks may raise anything, and their messages may hold secrets."""
    _log.error("%s: %s", consequence, error.message if isinstance(error, CardwrightError) else type(error).__name__)

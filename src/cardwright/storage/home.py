"""Where cardwright keeps its own files."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    home = os.environ.get("CARDWRIGHT_HOME")
    return Path(home, "data") if home else platformdirs.user_data_path("cardwright", appauthor=False)


def cache_folder() -> Path:
    home = os.environ.get("CARDWRIGHT_HOME")
    return Path(home, "cache") if home else platformdirs.user_cache_path("cardwright", appauthor=False)

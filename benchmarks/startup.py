"""`cardwright lint` on one card as a whole process, beside an interpreter that does nothing."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import alternate, at_most, print_header, report_slowdown, timed
from sample import sample_card


def main() -> None:
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, whatever this environment says.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

        def process(*command: str | Path):
            return timed(lambda: subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True))

        Path(folder, "card.json").write_text(json.dumps(sample_card(1) | {"pricing": "free"}, indent=2))
        lint = process(Path(sys.executable).with_name("cardwright"), "lint", "card.json")
        samples = alternate(lint, process(sys.executable, "-c", "pass"), rounds=25, warm_up=2)
    report_slowdown("`cardwright lint` on a card with one finding; beside `python -c pass`", *samples, at_most(15))


if __name__ == "__main__":
    main()

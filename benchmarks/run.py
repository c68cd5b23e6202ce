"""Run every benchmark in this folder, or those named, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = {
    path.stem: path
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if path.stem != "run" and 'if __name__ == "__main__":' in path.read_text(encoding="utf-8")
}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in SCRIPTS]:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(SCRIPTS)}.")
    failed = []
    for name in names or SCRIPTS:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, SCRIPTS[name]]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])

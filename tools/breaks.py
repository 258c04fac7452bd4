"""Show that the checks bite: python -m tools.breaks [NAME ...]

Each entry of breaks.toml is applied to a copy of the checkout, where its check must then fail.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from .book.chapters import ROOT

BREAKS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def complaints(fault: dict[str, str], copy: Path) -> list[str]:
    """What the entry's check says about a broken copy."""
    litter = shutil.ignore_patterns(".*", "_build", "__pycache__")
    shutil.copytree(ROOT, copy, ignore=litter, dirs_exist_ok=True)
    source = copy / "src" / "selective_sampling" / fault["file"]
    source.write_text(source.read_text("utf-8").replace(fault["old"], fault["new"]), "utf-8")

    def run(*arguments: str) -> subprocess.CompletedProcess:
        environment = {**os.environ, "PYTHONPATH": str(copy / "src")}
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)

    if "test" in fault:
        lines = run("pytest", "-q", "-x", fault["test"]).stdout.splitlines()
        return [line for line in lines if line.startswith("FAILED")]
    if (executed := run("tools.book", "run", fault["chapter"])).returncode:
        raise SystemExit(f"a break should change results, and not crash:\n{executed.stderr}")
    return run("tools.book", "compare", fault["chapter"]).stderr.splitlines()


def main() -> None:
    missed = []
    for name in sys.argv[1:] or BREAKS:
        with tempfile.TemporaryDirectory() as copy:
            said = complaints(BREAKS[name], Path(copy))
        print(f"{name}: {'caught' if said else 'MISSED'}", *said, sep="\n    ", flush=True)
        if not said:
            missed.append(name)
    sys.exit(f"not caught: {', '.join(missed)}" if missed else None)


if __name__ == "__main__":
    main()

"""python -m tools.book STEP [CHAPTER ...], for every chapter where none is named.

pair     bring the two halves of each chapter into line, and clear the notebook's outputs
paired   check that they are
run      execute what has changed, and leave text and figures in _build/preview
compare  check the last run against book/reference
accept   make the last run the reference
build    make _build/html and _build/claims.json from the last run
"""

import argparse
import sys
from multiprocessing.pool import ThreadPool

from .chapters import BOOK, chapter_names, pair, pairing_faults
from .execution import execute
from .preview import write_preview
from .reference import accept, compare
from .site import build


def run(name: str) -> list[str]:
    pair(name)
    faults = execute(name)
    if not faults:
        write_preview(name)
    return faults


STEPS = {"pair": pair, "paired": pairing_faults, "run": run, "compare": compare, "accept": accept}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=[*STEPS, "build"])
    parser.add_argument("chapters", nargs="*")
    arguments = parser.parse_args()
    for name in arguments.chapters:
        if not (BOOK / f"{name}.py").exists():
            parser.error(f"there is no chapter book/{name}.py")
    if arguments.step == "build":
        faults = build()
    else:
        names = arguments.chapters or chapter_names()
        # A chapter leaves cores idle between its sweeps, which a second one can fill.
        with ThreadPool(2 if arguments.step == "run" else 1) as pool:
            found = pool.map(STEPS[arguments.step], names, chunksize=1)
        faults = [fault for some in found for fault in some or []]
    sys.exit("\n".join(faults) or None)


main()

"""Run a chapter through nbmake, unless nothing that it depends on has changed."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import nbformat

from .chapters import BUILD, code_cells, read_chapter

EXECUTED = BUILD / "executed"
SETTINGS = ("BOOK_", "OPENBLAS_", "OMP_", "ATEN_")  # environment variables that can move a result
SECONDS_PER_CELL = 6000  # room for ten times the seeds


def fingerprint(notebook: nbformat.NotebookNode) -> str:
    """Of the code, the package, the libraries and the settings. Prose is not part of it."""
    package = Path(find_spec("selective_sampling").origin).parent
    files = sorted([*package.rglob("*.py"), *package.rglob("*.json")])
    parts = (
        [cell.source for cell in code_cells(notebook)],
        [path.read_bytes() for path in files],
        sorted({(library.name, library.version) for library in distributions()}),
        sorted(item for item in os.environ.items() if item[0].startswith(SETTINGS)),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def execute(name: str) -> list[str]:
    """Leave the executed chapter in ``EXECUTED``, and return what went wrong."""
    notebook, result = read_chapter(name), EXECUTED / f"{name}.ipynb"
    key = fingerprint(notebook)
    if result.exists() and nbformat.read(result, 4).metadata.fingerprint == key:
        print(f"{name}: unchanged", flush=True)
        return []
    result.unlink(missing_ok=True)
    started = time.perf_counter()
    # An empty folder, so that a chapter that leans on the checkout fails here first.
    with tempfile.TemporaryDirectory() as folder:
        staged = Path(folder, result.name)
        nbformat.write(notebook, staged)
        nbmake = ["--nbmake", "--overwrite", f"--nbmake-timeout={SECONDS_PER_CELL}"]
        run = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "--color=no", *nbmake, staged.name],
            cwd=folder,
            env={**os.environ, "TQDM_DISABLE": "1"},
            capture_output=True,
            text=True,
        )
        if run.returncode:
            return [f"{name}: execution failed\n{run.stdout}{run.stderr}"]
        notebook = nbformat.read(staged, 4)
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    if warnings := [output.text for output in outputs if output.get("name") == "stderr"]:
        return [f"{name}: wrote to stderr\n{text}" for text in warnings]
    notebook.metadata.fingerprint = key
    EXECUTED.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, result)
    print(f"{name}: ran in {time.perf_counter() - started:.0f} s", flush=True)
    return []


def with_outputs(name: str) -> nbformat.NotebookNode:
    """Today's prose around the outputs of the last run."""
    notebook, result = read_chapter(name), EXECUTED / f"{name}.ipynb"
    ran = code_cells(nbformat.read(result, 4)) if result.exists() else []
    if [cell.source for cell in ran] != [cell.source for cell in code_cells(notebook)]:
        raise SystemExit(f"{name}: its code has not been run; run `python -m tools.book run`")
    for cell, executed in zip(code_cells(notebook), ran, strict=True):
        cell.outputs, cell.execution_count = executed.outputs, executed.execution_count
    return notebook


def records(name: str) -> dict[str, list[dict]]:
    """The claims and the figures' data that the last run recorded."""
    notes = [
        output.get("metadata", {})
        for cell in code_cells(with_outputs(name))
        for output in cell.outputs
    ]
    return {kind: [note[kind] for note in notes if kind in note] for kind in ("claim", "figure")}

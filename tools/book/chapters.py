"""Where the chapters are, and the two halves of each."""

from pathlib import Path

import jupytext
import nbformat
import yaml
from nbformat.v4 import new_notebook

ROOT = Path(__file__).resolve().parents[2]
BOOK = ROOT / "book"
BUILD = ROOT / "_build"
FOLDED = {"hide-input", "remove-input", "solution"}


def chapter_names() -> list[str]:
    """The pages that have code to run, in the book's order."""
    contents = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    pages = [page["file"] for part in contents["parts"] for page in part["chapters"]]
    names = [Path(page).name for page in (contents["root"], *pages)]
    return [name for name in names if (BOOK / f"{name}.py").exists()]


def read_chapter(name: str) -> nbformat.NotebookNode:
    """The chapter as a notebook without outputs, from its Python half."""
    notebook = jupytext.read(BOOK / f"{name}.py")
    notebook.metadata = nbformat.from_dict(
        {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        }
    )
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # random ids would change the file on every pairing
        cell.metadata = nbformat.from_dict({"tags": tags(cell)} if tags(cell) else {})
        if FOLDED & set(tags(cell)):
            cell.metadata.jupyter = {"source_hidden": True}  # as JupyterLab says it
    return notebook


def tags(cell: nbformat.NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def code_cells(notebook: nbformat.NotebookNode) -> list[nbformat.NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def pair(name: str) -> None:
    """Bring the older half up to date with the newer, and clear the notebook's outputs."""
    script, notebook = BOOK / f"{name}.py", BOOK / f"{name}.ipynb"
    edited = notebook.exists() and notebook.stat().st_mtime > script.stat().st_mtime
    if edited and not halves_agree(name):
        bare = {"notebook_metadata_filter": "-all", "cell_metadata_filter": "tags,-all"}
        cells = nbformat.read(notebook, 4).cells
        jupytext.write(
            new_notebook(cells=cells, metadata={"jupytext": bare}), script, fmt="py:percent"
        )
    nbformat.write(read_chapter(name), notebook)


def halves_agree(name: str) -> bool:
    def content(notebook: nbformat.NotebookNode) -> list[tuple]:
        return [(cell.cell_type, cell.source, tags(cell)) for cell in notebook.cells]

    return content(read_chapter(name)) == content(nbformat.read(BOOK / f"{name}.ipynb", 4))


def pairing_faults(name: str) -> list[str]:
    path = BOOK / f"{name}.ipynb"
    if not path.exists() or not halves_agree(name):
        return [f"{name}: the .py and the .ipynb differ; run `make pair`"]
    if any(cell.outputs for cell in code_cells(nbformat.read(path, 4))):
        return [f"{name}: the .ipynb holds outputs; run `make pair`"]
    return []

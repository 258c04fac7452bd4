"""The package's shape: what it loads, which way its imports run, and what it promises."""

import ast
import pkgutil
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import selective_sampling
from tools.breaks import BREAKS

PACKAGE = Path(selective_sampling.__file__).parent

# A module may import from its own layer and from those above it.
LAYERS = [
    "checks extras",
    "links least_squares line_search rows scaling labels spaces questions",
    "oracles ellipsoid version_spaces convex_programs complexity disagreement",
    "classes confidence confident_model tuned noise_scaled network_features",
    "sage interaction epoching audits",
    "aggregation",
    "ravioli",
    "stream imitation",
    "problems baselines",
    "experiments",
    "book",
]
LAYER_OF = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def test_imports_run_one_way():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                for alias in node.names:
                    imported = f"{module}.{alias.name}".split(".")[1]
                    assert LAYER_OF[imported] <= LAYER_OF[parts[1]], f"{path} imports {imported}"


def test_importing_the_package_loads_no_extra():
    code = "import sys, selective_sampling; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "gymnasium", "cvxpy", "matplotlib", "pandas", "joblib"} & set(loaded)


def test_every_public_name_is_in_the_reference():
    page = (Path(__file__).parents[1] / "book" / "api.md").read_text("utf-8")
    for name in selective_sampling.__all__:
        assert f":: selective_sampling.{name}\n" in page


def test_the_map_names_code_that_exists():
    page = (Path(__file__).parents[1] / "book" / "map.md").read_text("utf-8")
    rows = "\n".join(line for line in page.splitlines() if line.startswith("|"))
    names = re.findall(r"`(.+?)`", rows)
    assert len(names) > 30
    for name in names:
        assert callable(pkgutil.resolve_name(f"selective_sampling.{name}"))


@pytest.mark.parametrize("name", BREAKS)
def test_a_deliberate_break_still_applies(name):
    assert (PACKAGE / BREAKS[name]["file"]).read_text("utf-8").count(BREAKS[name]["old"]) == 1

"""The benchmarks import only names that exist. They are read and not run, so none of their peers is needed."""

import ast
import pkgutil
import symtable
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(ROOT.glob("benchmarks/*.py"))
LOCAL = {path.stem: path for path in [*SCRIPTS, ROOT / "tests/plugins/on_cuda.py"]}


def imported_names(path):
    """Yield the dotted name of all that a script imports, and of each attribute that it takes straight from one."""
    nodes, bound = list(ast.walk(ast.parse(path.read_text(encoding="utf-8")))), {}
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            bound[alias.asname or alias.name] = name
            yield name
    shadowed = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    shadowed |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in bound.keys() - shadowed:
            yield f"{bound[node.value.id]}.{node.attr}"


def defined_names(path):
    table = symtable.symtable(path.read_text(encoding="utf-8"), path.name, "exec")
    return {each.get_name() for each in table.get_symbols() if each.is_local()}


def is_missing(name):
    package, *members = name.split(".")
    if package in LOCAL:
        return bool(members) and members[0] not in defined_names(LOCAL[package])
    if package in ("evoframe", "evoframe_plugins"):
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            return True
    return False


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_a_benchmark_imports_only_names_that_exist(script):
    assert sorted(filter(is_missing, set(imported_names(script)))) == []


def test_a_name_that_is_gone_is_found(tmp_path):
    (tmp_path / "old.py").write_text(
        "import evoframe as ef, no_such_peer\n"
        "from evoframe.search.gone import Loop\nfrom timing import gone\nef.run(ef.Lane)"
    )
    missing = set(filter(is_missing, imported_names(tmp_path / "old.py")))
    assert missing == {"evoframe.search.gone.Loop", "timing.gone", "evoframe.Lane"}

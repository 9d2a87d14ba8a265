"""The manual's examples and the notebooks run, and nothing public goes undocumented."""

import re
import runpy
from pathlib import Path

import pytest

import evoframe as ef
from evoframe.networks import kernels
from evoframe.parts import registry
from helpers import python

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists()
    if examples := re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        (tmp_path / "examples.py").write_text("\n".join(examples), encoding="utf-8")
        monkeypatch.chdir(tmp_path)
        python("examples.py", MPLBACKEND="agg")


def test_every_public_name_hook_and_part_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES if page.name != "reference.md")
    parts = [name for kind in registry.KINDS for name in registry.registry().entries(kind)]
    hooks = [*(kind.hook for kind in registry.KINDS.values()), *registry.OBSERVER_HOOKS]
    names = [*parts, *hooks, *kernels.__all__, *(f"ef.{name}" for name in ef.__all__)]
    assert [name for name in names if not re.search(rf"[`\s@(]{re.escape(name)}(?![\w-])", manual)] == []


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_reference.py"))["page"]()
    assert page == (ROOT / "docs/reference.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_run_and_draw(path, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=300)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))

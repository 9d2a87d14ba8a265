"""`evoframe plugins new` and `evoframe plugins check`."""

import json
import os
import runpy
import site
import subprocess
import tomllib
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

import evoframe as ef
from evoframe import testing
from evoframe.parts.registry import KINDS
from evoframe.studies.plan.reading import read_plan
from helpers import python


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_new_plugin_conforms_and_has_a_sound_study(kind, evoframe, tmp_path):
    assert evoframe("plugins", "new", tmp_path / "My_idea", "--kind", kind)[0] == 0
    project = tomllib.loads((tmp_path / "My_idea/pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["evoframe"].values()
    hooks = runpy.run_path(tmp_path / "My_idea/src" / module / "__init__.py")
    ef.register(SimpleNamespace(**{KINDS[kind].hook: hooks[KINDS[kind].hook]}))
    assert testing.check(kind, "my-idea", examples=5)
    assert read_plan(tmp_path / "My_idea/study.toml", {}).manifest().pairs


@pytest.mark.parametrize(
    ("name", "message"), [("fixed", "is taken"), ("2 fast", "letters"), ("full", "already exists")]
)
def test_a_new_plugin_overwrites_nothing(name, message, evoframe, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/README.md").write_text("mine")
    status, _, errors = evoframe("plugins", "new", tmp_path / name)
    assert (status, message in errors) == (2, True)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


def test_check_reports_a_fault_with_status_1(evoframe):
    parts = {"sound": lambda population, rng: 1, "greedy": lambda population, rng: 2}
    ef.register(SimpleNamespace(register_rmp_strategies=ef.hookimpl(lambda: parts)), name="mine")
    status, output, _ = evoframe("plugins", "check", "mine", "--json")
    assert status == 1
    assert [(row["name"], row["verdict"]) for row in json.loads(output)] == [("sound", "passed"), ("greedy", "FAILED")]
    assert evoframe("plugins", "check", "sound")[0] == 0
    assert evoframe("plugins", "check", "sonud")[0] == 2


def test_a_new_package_installs_passes_its_tests_and_runs_its_study(evoframe, tmp_path):
    """The new environment borrows this one's libraries, so that no index is needed."""
    pytest.importorskip("hatchling")
    package, environment = tmp_path / "fading", tmp_path / "environment"
    evoframe("plugins", "new", package)
    venv.create(environment)
    borrow = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    (next(environment.rglob("site-packages")) / "borrowed.pth").write_text(borrow)
    interpreter = Path(environment, "Scripts" if os.name == "nt" else "bin", "python")

    def inside(*arguments):
        done = subprocess.run([interpreter, "-m", *arguments], cwd=package, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    inside("pip", "install", "--no-index", "--no-build-isolation", "--no-deps", ".")
    assert "1 passed" in inside("pytest")
    assert "mfea-uda, rmp=fading" in inside("evoframe", "study", "study.toml", "--output", "results")
    assert "fading" not in python("-m", "evoframe", "plugins").stdout

"""What a script names around itself is data to compare, unless the run made it up or writes it."""

import datetime
import tempfile
from pathlib import Path

import pytest

import evoframe as ef
from evoframe.search.resume.code import find_edits, hash_code
from helpers import sphere


def digest(source, **names):
    exec(compile(source, "script.py", "exec"), names)
    return hash_code(ef.Task(names["cost"], [0], 1))


def test_a_file_beside_the_script_is_compared_and_the_rest_of_the_script_is_not(tmp_path):
    script, data = tmp_path / "script.py", tmp_path / "data" / "centre.txt"
    data.parent.mkdir()
    source = "def cost(x): return x - float((Path(__file__).parent / 'data' / 'centre.txt').read_text())"

    def digest_with(script_text, centre):
        script.write_text(script_text)
        data.write_text(centre)
        return digest(source, Path=Path, __file__=str(script))

    stored = digest_with("evaluations = 100", "1")
    assert not find_edits(stored, digest_with("evaluations = 200", "1"))
    assert find_edits(stored, digest_with("evaluations = 100", "2"))


def test_another_keyword_is_an_edit():
    source = "def shifted(x, a=0, b=0): return x - a + b\ndef cost(x): return shifted(x, {}=1)"
    assert find_edits(digest(source.format("a")), digest(source.format("b")))


def test_a_name_that_was_made_up_for_the_run_is_no_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "def cost(x): return print(NAME)"
    for name in f"run_{datetime.datetime.now():%H%M%S}.log", Path(tempfile.mkdtemp(dir=".")).name:
        assert not find_edits(digest(source, NAME=name), digest(source, NAME="later"))
    assert find_edits(digest(source, NAME="steel"), digest(source, NAME="brass"))


def test_settings_may_name_the_checkpoint_itself(tmp_path):
    settings = {"deviation": 1, "checkpoint": tmp_path / "run"}
    task = ef.Task(lambda x, rng: sphere(x) + rng.normal(0, settings["deviation"], len(x)), [-1], 1, noisy=True)
    runs = [ef.run("de", task, generations=count, seed=0, checkpoint=settings["checkpoint"]) for count in (1, 2, 3)]
    assert [run.generations for run in runs] == [1, 2, 3]


@pytest.mark.usefixtures("without_drawing")
def test_solutions_that_failed_are_tried_again_once_the_objective_is_mended(tmp_path):
    def task(highest):
        def cost(x):
            return ((x - 2) ** 2).sum() if x[0] <= highest else 1 / 0

        return ef.Task(cost, [-5] * 2, 5, batch=False)

    run = {"evaluations": 900, "on_error": "skip"}
    plan = {"algorithms": ["de"], "seeds": 1, "output": tmp_path / "study", "jobs": 1, **run}
    with pytest.warns(ef.EvoframeWarning, match="rank last"):
        ef.run("de", task(0), seed=0, checkpoint=tmp_path / "run", **run)
    with pytest.raises(ef.EvoframeError, match="failed may now succeed"):
        ef.run("de", task(5), seed=0, checkpoint=tmp_path / "run", **run)
    assert ef.study(problems=[task(0)], **plan).runs.cost.item() >= 4
    assert ef.study(problems=[task(5)], **plan).runs.cost.item() < 1

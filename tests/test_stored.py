"""Files that earlier releases wrote open whole. `stored/expected.json` has what they held."""

import json
import shutil

import numpy as np
import pytest

import evoframe as ef
from stored import CHECKPOINTS, FOLDER, STUDY, table

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_version_1_checkpoint_resumes(name, tmp_path):
    path, expected = shutil.copy(FOLDER / f"{name}-1.ckpt", tmp_path), EXPECTED[name]
    search = ef.Search(**CHECKPOINTS[name], checkpoint=path)
    assert search.history.select("best") == expected
    for best in search.result().best:
        assert best.task.evaluate([best.solution]) == pytest.approx(best.cost, abs=1e-6)
    finished = ef.run(**CHECKPOINTS[name], checkpoint=path).history.select("best")
    assert (len(finished), finished[: len(expected)]) == (31, expected)
    assert sum(finished[-1]) < sum(expected[-1])


@pytest.mark.parametrize(("name", "method"), [("classifier", "predict_proba"), ("regressor", "predict")])
def test_a_version_1_model_predicts_as_it_did(name, method):
    predicted = getattr(ef.load_model(FOLDER / f"{name}-1.evoframe"), method)(table()[0][:6])
    np.testing.assert_allclose(predicted, EXPECTED[name], atol=1e-4)


def test_a_version_1_study_keeps_its_runs_and_grows(tmp_path):
    study = ef.study(**STUDY | {"seeds": 3}, output=shutil.copytree(FOLDER / "study-1", tmp_path / "study"))
    assert study.runs[["cost", "seconds"]].to_numpy().tolist()[:2] == EXPECTED["study"]  # Equal seconds: not run again.
    assert len(study.runs) == 3
    assert study.solutions("parity3", "ea", 0)[0].architecture.sizes == (3, 2, 1)

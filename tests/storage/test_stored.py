"""Files that earlier releases wrote open whole. `stored/expected.json` has what they held."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evoframe as ef
from stored import CHECKPOINTS, FOLDER, STUDY, models, release_2, runs, table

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


RUNS = json.loads((FOLDER / "runs/expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in RUNS if name != "study"])
def test_a_released_checkpoint_of_each_algorithm_goes_on(name, tmp_path):
    run = runs.checkpoints()[name] | {"checkpoint": shutil.copy(FOLDER / f"runs/{name}.ckpt", tmp_path)}
    runs.CALLS.clear()
    search = ef.Search(**run)
    assert search.history.select("best") == RUNS[name]
    assert sum(runs.CALLS) <= 2  # At most each task's best, to see that it is the same problem.
    for best in search.result().best:
        assert best.task.evaluate([best.solution]) == pytest.approx(best.value, abs=1e-6)
    search.step()
    search.save()
    finished = ef.run(**run).history.select("best")
    assert (len(finished), finished[:5]) == (13, RUNS[name])


def test_a_released_study_of_a_users_function_reruns_nothing_and_grows(tmp_path):
    shutil.copy(FOLDER / "runs/study.sqlite", tmp_path)
    with ThreadPoolExecutor(1) as executor:
        for _ in range(2):
            study = ef.study(**runs.study(), output=tmp_path, executor=executor)
            assert study.runs[["cost", "seconds"]].to_numpy().tolist() == RUNS["study"]
        assert study.solutions("mine", "de", 1)[1].shape == (4,)
        grown = ef.study(**runs.study() | {"seeds": 3}, output=tmp_path, executor=executor).runs
    kept = grown.query("seed < 2 and algorithm != 'auto'")
    assert kept.seconds.tolist() == study.runs.query("algorithm != 'auto'").seconds.tolist()
    assert len(grown) == 27


RELEASE_2 = json.loads((release_2.FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in RELEASE_2 if name != "study"])
@pytest.mark.filterwarnings("ignore:.*Such solutions rank last")
def test_a_version_2_checkpoint_opens_whole_and_goes_on(name, tmp_path):
    (run, _), expected = release_2.checkpoints()[name], RELEASE_2[name]
    run |= {"checkpoint": shutil.copy(release_2.FOLDER / f"{name}.ckpt", tmp_path)}
    search = ef.Search(**run | ({"on_error": "skip"} if name == "unfinished" else {}))
    assert search.history.select("best") == expected["history"]
    if expected["costs"]:
        result = search.result()
        np.testing.assert_array_equal([best.cost for best in result.best], expected["costs"])
        assert [front and front.costs.tolist() for front in result.fronts] == expected["fronts"]
        assert result.failures == expected["failures"]
    if name == "asked":
        search.tell([release_2.bowl(np.array(expected["next"][0]) * 10 - 5)])
        best = search.result().best[0]
        assert release_2.bowl(best.solution[None]) == pytest.approx(best.cost)
        return
    search.step()
    search.save()
    finished = ef.run(**run | ({"on_error": "skip"} if name == "unfinished" else {})).history.select("best")
    kept = max(len(expected["history"]) - 1, 0)  # Evaluating a noisy best again changes the last entry.
    assert finished[:kept] == expected["history"][:kept]
    assert len(finished) > len(expected["history"])


def test_a_version_2_study_reruns_nothing_and_grows(tmp_path):
    shutil.copy(release_2.FOLDER / "study.sqlite", tmp_path)
    with ThreadPoolExecutor(1) as executor:
        for plan in {}, release_2.study(), release_2.study():
            study = ef.study(**plan, output=tmp_path, executor=executor)
            np.testing.assert_array_equal(study.runs[["cost", "seconds"]], RELEASE_2["study"])
        assert study.solutions("named", "auto", 1)[0]["metal"] in list(release_2.Metal)
        grown = ef.study(**release_2.study() | {"seeds": 3}, output=tmp_path, executor=executor).runs
    same = "seed < 2 and problem != 'noisy' and algorithm != 'auto'"
    assert grown.query(same).seconds.tolist() == study.runs.query(same).seconds.tolist()
    assert len(grown) == len(study.runs) * 3 // 2


@pytest.mark.parametrize("name", ["classes", "amounts", "array"])
def test_a_version_2_model_predicts_as_it_did(name):
    frame = models.training_rows()[0][:40]
    frame = frame.assign(size=frame["size"] * 4 - 10)
    model = ef.load_model(release_2.FOLDER / f"{name}.evoframe")
    predict = model.predict_proba if name == "classes" else model.predict
    expected = np.load(release_2.FOLDER / "expected.npz")[name]
    np.testing.assert_allclose(predict(models.numbers(frame) if name == "array" else frame), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "inputs"), [("cartpole", 4), ("pendulum", 3)])
def test_a_version_1_policy_acts_as_it_did(name, inputs):
    policy = ef.load_policy(release_2.FOLDER / f"{name}.evoframe")
    actions = list(map(policy.act, np.sin(np.arange(20 * inputs) ** 2).reshape(20, inputs)))
    np.testing.assert_allclose(actions, np.load(release_2.FOLDER / "expected.npz")[name], atol=1e-4)

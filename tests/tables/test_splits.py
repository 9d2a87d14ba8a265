"""The printed score is honest."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import evoframe as ef
from evoframe.estimators.scoring import held_out_scores
from evoframe.tables.dataset import load_dataset
from evoframe.tables.layout import Layout
from evoframe.tables.splitting import group_rows, split_rows
from helpers import QUICK

RNG = np.random.default_rng(0)
SUBJECTS = pd.DataFrame(RNG.normal(size=(100, 6)).round(3), columns=list("abcdef")).assign(y=["p", "q"] * 50)
COPIES = pd.concat([SUBJECTS] * 4, ignore_index=True)
VISITS = COPIES.assign(a=COPIES["a"] + RNG.normal(0, 0.01, 400), who=np.arange(400) % 100)
DAYS = pd.date_range("2020-01-01", periods=200)


@pytest.fixture
def fit(evoframe, tmp_path):
    def fit(frame, *arguments):
        frame.to_csv(tmp_path / "t.csv", index=False)
        status, out, err = evoframe(
            "fit", tmp_path / "t.csv", "--seed", 0, "--seconds", 0, "-o", tmp_path / "m", *arguments
        )
        assert status == 0, err
        return json.loads(out) if "--json" in arguments else out

    return fit


def test_repeated_rows_stay_on_one_side_whatever_their_ids(fit):
    report = fit(COPIES.reset_index(names="id"), "--json")
    assert report["score"] < 0.7
    assert report["split"] == "random rows, with repeated rows kept together"


def test_a_subjects_rows_stay_on_one_side(fit):
    report = fit(VISITS, "--target", "y", "--group", "who", "--json")
    assert (report["split"], "who" in report["features"]) == ("whole groups of 'who'", False)
    assert report["score"] < 0.7


@pytest.mark.parametrize(("frame", "groups"), [(COPIES, None), (VISITS, VISITS["who"])])
def test_the_folds_keep_copies_and_groups_together(frame, groups):
    model = ef.EvoClassifier(**QUICK, random_state=0).fit(frame[list("abcdef")], frame["y"], groups=groups)
    assert model.history_[-1]["cross_validation"] > 0.8 * np.log(2)


@pytest.mark.parametrize(
    ("groups", "message"), [([1] * 100, "one group"), ([1, 2], "100 labels"), ([1, None] * 50, "missing")]
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.EvoClassifier(**QUICK).fit(SUBJECTS[["a"]], SUBJECTS["y"], groups=groups)


def test_two_groups_or_a_class_that_comes_late_still_give_a_model(fit):
    assert fit(SUBJECTS.assign(who=np.arange(100) // 50), "--target", "y", "--group", "who", "--json")["rows"] == 100
    assert "random rows, since" in fit(pd.DataFrame({"date": DAYS, "y": ["old"] * 170 + ["new"] * 30}))


def test_rows_that_are_alike_by_chance_are_separate_observations():
    X = pd.DataFrame(np.random.default_rng(0).choice(["u", "v"], (300, 3)))
    for y in (X[0] == X[1]).to_numpy(), np.arange(300) % 2:
        assert len(set(group_rows(X, y))) == 300


@pytest.mark.parametrize("y", [np.arange(400) * 7 % 11 % 2, np.arange(400) / 7])
@pytest.mark.parametrize("cells", [COPIES[["a", "b"]], COPIES[list("abcdef")].round().astype(str)])
def test_equal_rows_stay_on_one_side_even_if_their_targets_differ(cells, y):
    train, test, _ = split_rows(cells, y, None, 0.25, 0)
    assert (len(test) > 80, set(train % 100) & set(test % 100)) == (True, set())


def test_many_trials_of_each_setting_are_separate_observations():
    doses = pd.DataFrame({"dose": np.arange(600) % 30 / 7})
    assert len(set(group_rows(doses, np.arange(600) % 7 % 2))) == 600


def test_a_random_walk_is_scored_on_its_latest_rows(fit):
    out = fit(pd.DataFrame({"date": DAYS, "level": np.random.default_rng(0).normal(size=200).cumsum()}))
    assert "50 held-out rows: the latest rows by 'date'" in out
    assert float(out.split("R²: ")[1].split()[0]) < 0.3


@pytest.mark.parametrize(
    "dates",
    [
        DAYS,
        DAYS[::-1],
        DAYS[:40].repeat(5),
        np.tile(DAYS[:40], 5),
        DAYS[np.arange(200) ^ 1],
        np.arange(200) // 10 + 2000,
    ],
    ids=range(6),
)
def test_the_latest_rows_are_held_out_however_the_dates_run(dates):
    X = pd.DataFrame({"date": dates})
    train, test, _ = split_rows(X, np.arange(200) / 7, None, 0.25, 0)
    assert (len(test), X["date"][train].max() < X["date"][test].min()) == (50, True)
    assert split_rows(X.sample(frac=1, random_state=0), np.arange(200) / 7, None, 0.25, 0).method == "random rows"


STEPS = np.arange(200)


@pytest.mark.parametrize(
    ("times", "ignore", "by"),
    [
        ({"day": STEPS + 1}, [], "day"),
        ({"Time (s)": STEPS / 10}, [], "Time (s)"),
        ({"OrderDate": DAYS.strftime("%Y%m%d")}, [], "OrderDate"),
        ({"date_key": DAYS.strftime("%Y%m%d")}, [], "date_key"),
        ({"sold": DAYS}, ["sold"], "sold"),
        ({"year": 2020 + STEPS // 100, "month": STEPS % 100 // 10 + 1}, [], "year and month"),
        ({"hour": STEPS % 24}, [], None),
    ],
    ids=range(7),
)
def test_any_column_of_time_gives_the_order(times, ignore, by, tmp_path):
    pd.DataFrame(times | {"x": np.sin(STEPS), "y": STEPS / 7}).to_csv(tmp_path / "t.csv", index=False)
    _, test, method = load_dataset(tmp_path / "t.csv", Layout(), ignore=ignore).split(0.25, 0)
    assert method == (f"the latest rows by {by!r}" if by else "random rows")
    assert (test.tolist() == list(range(150, 200))) == bool(by)


@pytest.mark.parametrize("cuts", [[0.8], [0, 1]])
def test_the_metrics_agree_with_scikit_learns(cuts, tmp_path):
    SUBJECTS.assign(y=np.digitize(SUBJECTS["a"] + SUBJECTS["b"] ** 2, cuts)).to_csv(tmp_path / "t.csv", index=False)
    data = load_dataset(tmp_path / "t.csv", Layout(), ignore=["b"])
    split = data.split(0.4, 0)
    model = ef.EvoClassifier(**QUICK, random_state=0).fit(data.X.iloc[split.train], data.y[split.train]).model_
    scores = held_out_scores(model, data, split)
    y, labels, chances = data.y[split.test], model.predict(data.X)[split.test], model.predict_proba(data.X)[split.test]
    assert {metric: each["model"] for metric, each in scores.items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, labels),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels),
            "auc": metrics.roc_auc_score(y, chances if len(cuts) > 1 else chances[:, 1], multi_class="ovr"),
            "log_loss": metrics.log_loss(y, chances),
        }
    )
    assert (scores["auc"]["constant"], scores["balanced_accuracy"]["constant"]) == (0.5, 1 / (len(cuts) + 1))


def test_memetic_picks_on_a_tables_spare_rows_unless_told_otherwise(tmp_path):
    SUBJECTS.to_csv(tmp_path / "noise.csv", index=False)

    def search(**settings):
        tasks = ef.table_tasks(tmp_path / "noise.csv", hidden=[(8,)], **settings)
        return tasks[0], ef.run("memetic", tasks, evaluations=3000, seed=0)

    task, result = search()
    memetic, spare = result.parts["algorithm"], task.train.spare
    picked, champion = (
        task.network(memetic.context.encoding.decode(genome[None], 0)[0]).outputs(task.train.X) - task.train.targets
        for genome in (memetic.pick(0)[0], memetic.state["champions"][0])
    )
    assert np.mean(champion[~spare] ** 2) < 0.02 < np.mean(picked[spare] ** 2) < np.mean(champion[spare] ** 2)
    np.testing.assert_array_equal(result.best[0].genome, memetic.pick(0)[0])
    assert result.best[0].cost == pytest.approx(task.evaluate([result.best[0].solution])[0])
    assert search(validation_share=0)[1].best[0].cost < 0.02

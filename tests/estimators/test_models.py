import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoframe as ef
from helpers import QUICK, messy_frame, onnx_session

pytestmark = pytest.mark.filterwarnings("ignore:These columns were left out")

X, Y = messy_frame(300)
FRAME = X.assign(bought=Y)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("shop.csv", index=False)


def predictions(evoframe, *arguments):
    status, out, err = evoframe("predict", *arguments)
    assert status == 0, err
    return pd.read_csv(io.StringIO(out), dtype={"prediction": str})


def test_fit_reports_what_it_understood_and_predict_matches_columns_by_name(evoframe):
    report = json.loads(evoframe("fit", "shop.csv", "--seed", 0, "--json")[1])
    assert (report["rows"], report["task"], report["target"]) == (300, "classification", "bought")
    assert report["features"] == ["size", "colour", "day", "member", "visits", "grade"]
    assert report["ignored"] == {"customer_id": "an id", "country": "constant", "remark": "free text"}
    assert report["score"] > max(report["baseline"], 0.85)

    whole = predictions(evoframe, "shop.evoframe", "shop.csv")
    assert (whole["prediction"] == Y).mean() > 0.9
    np.testing.assert_allclose(
        whole["probability_yes"], ef.load_model("shop.evoframe").predict_proba(X)[:, 1], atol=1e-6
    )
    X[report["features"][::-1]].rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    pd.testing.assert_frame_equal(predictions(evoframe, "shop.evoframe", "new.csv"), whole)
    X[:1].to_csv("one.csv", index=False, header=False)
    pd.testing.assert_frame_equal(predictions(evoframe, "shop.evoframe", "one.csv"), whole[:1])
    X.drop(columns=["size", "day"]).to_csv("short.csv", index=False)
    assert evoframe("predict", "shop.evoframe", "short.csv")[::2] == (
        2,
        "error: The model needs columns that are missing here: 'size', 'day'.\n",
    )


def test_another_spelling_of_a_file_gives_the_same_model(evoframe):
    text = FRAME.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
    Path("other.csv").write_bytes(text.replace("\n", ";\r\n").encode("utf-16"))
    for name in "shop", "other":
        evoframe("fit", f"{name}.csv", "--seed", 1, "--seconds", 0)
    np.testing.assert_array_equal(*(ef.load_model(f"{name}.evoframe").predict_proba(X) for name in ("shop", "other")))


def test_regression_on_a_file_without_a_header(evoframe):
    table = np.random.default_rng(0).normal(size=(200, 3))
    table[:, 0] = 100 + 20 * table[:, 1] * table[:, 2]
    np.savetxt("plain.data", table)
    np.savetxt("inputs.data", table[:, 1:])
    status, out, _ = evoframe("fit", "plain.data", "--target", 1, "--seed", 0, "-o", "model")
    assert (status, "no header" in out, "Target: '1', regression" in out) == (0, True, True)
    with_target, without = (predictions(evoframe, "model", name) for name in ("plain.data", "inputs.data"))
    pd.testing.assert_frame_equal(with_target, without)
    assert np.corrcoef(without["prediction"].astype(float), table[:, 0])[0, 1] > 0.97


def test_a_label_stays_text_and_a_number_or_a_sign_stays_as_it_is(evoframe):
    labels = ["=1+1", "@x", "-a", "+", "-", "-1.5", "007"]
    pd.DataFrame({"x": list("abcdefg") * 12, "y": labels * 12}).to_csv("odd.csv", index=False)
    evoframe("fit", "odd.csv", "--seconds", 0, "--seed", 0)
    assert predictions(evoframe, "odd.evoframe", "odd.csv")["prediction"][:7].tolist() == [
        "'=1+1",
        "'@x",
        "'-a",
        *labels[3:],
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        "fit empty.csv -o kept",
        "fit shop.csv --target price -o kept",
        "fit kept -o kept",
        "export cut kept",
        "predict cut shop.csv",
    ],
)
def test_a_failure_leaves_an_existing_file_untouched(evoframe, arguments, tmp_path):
    ef.EvoClassifier(**QUICK).fit(X, Y).save("cut")
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-99])
    (tmp_path / "empty.csv").touch()
    (tmp_path / "kept").write_text("precious")
    status, out, err = evoframe(*arguments.split())
    assert (status, out, err.count("\n"), (tmp_path / "kept").read_text()) == (2, "", 1, "precious")


def test_a_model_file_has_a_version_and_no_pickle_or_training_row(tmp_path):
    estimator = ef.EvoClassifier(**QUICK, keep=["remark"]).fit(X, Y)
    estimator.save("model")
    arrays = dict(np.load("model", allow_pickle=False))
    assert json.loads(arrays["manifest"].tobytes())["version"] == 2
    assert b"called back" not in (tmp_path / "model").read_bytes()
    np.testing.assert_array_equal(ef.load_model("model").predict_proba(X), estimator.predict_proba(X))
    ef.run("ea", ef.load_problem("parity2"), generations=0, checkpoint="run")
    with pytest.raises(ef.EvoframeError, match="it is an evoframe checkpoint"):
        ef.load_model("run")


def run_onnx(feed):
    return onnx_session("model.onnx").run(None, feed)


@pytest.mark.parametrize("y", [Y, np.digitize(X["size"], [0.5, 2]), X["size"].to_numpy() * 1e4])
def test_onnx_includes_the_preprocessing(evoframe, y):
    estimator = (ef.EvoRegressor if y.dtype.kind == "f" else ef.EvoClassifier)(
        population=4, generations=0, random_state=0
    ).fit(X, y)
    estimator.save("model")
    assert evoframe("export", "model", "model.onnx")[0] == 0
    new = X.assign(
        colour=["mauve", "RED", None, *X["colour"][3:]], day=X["day"].mask(X.index == 5) - pd.Timedelta(days=20_000)
    )
    feed = {name: new[name].astype(float) for name in ("size", "visits")} | {
        "day": (new["day"] - pd.Timestamp(0)).dt.total_seconds()
    }
    feed |= {
        name: new[name].astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
        for name in ("colour", "member", "grade")
    }
    outputs = run_onnx({name: column.to_numpy()[:, None] for name, column in feed.items()})
    if y.dtype.kind == "f":
        np.testing.assert_allclose(outputs[0], estimator.predict(new), atol=1e-4 * y.std())
    else:
        np.testing.assert_array_equal(outputs[0], estimator.predict(new))
        np.testing.assert_allclose(outputs[1], estimator.predict_proba(new), atol=1e-5)


@pytest.mark.parametrize("settings", [QUICK, {"algorithm": "mfea-uda", "activation": "step", "generations": 5}])
def test_onnx_of_a_model_fitted_on_an_array_takes_one_input(settings):
    array = np.random.default_rng(0).normal(size=(200, 4))
    estimator = ef.EvoClassifier(**settings, random_state=0).fit(array, np.abs(array).argmax(axis=1))
    estimator.model_.export("model.onnx")
    np.testing.assert_allclose(run_onnx({"X": array})[1], estimator.predict_proba(array), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "score"), [("", "test_accuracy"), ("--with target=size -a mgadnn", "validation_r2")]
)
def test_run_takes_a_users_table(evoframe, arguments, score):
    status, out, err = evoframe("run", "shop.csv", "--evaluations", 6000, "--seed", 0, "--json", *arguments.split())
    assert status == 0, err
    assert json.loads(out)["tasks"][0][score] > (0.65 if "accuracy" in score else 0)


def test_predict_keeps_a_row_of_missing_cells_in_its_place(evoframe, tmp_path):
    ef.EvoRegressor(**QUICK).fit(FRAME[["size", "visits"]], X["size"]).save("model")
    (tmp_path / "new.csv").write_text("size,visits\n1,2\n,\n\n3,\n,\n")
    expected = ef.load_model("model").predict(
        pd.DataFrame({"size": [1, None, 3, None], "visits": [2, None, None, None]})
    )
    np.testing.assert_array_equal(predictions(evoframe, "model", "new.csv")["prediction"].astype(float), expected)

"""New rows mean what the training rows meant, and extreme values do not ruin a model."""

import io
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evoframe as ef
from evoframe.tables.columns import as_numbers
from helpers import QUICK, onnx_session
from stored import models

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 3))
NOISE = RNG.normal(size=900)
FRAME = pd.DataFrame(
    {
        "size": X[:200, 0],
        "colour": RNG.choice(["red", "blue", None], 200),
        "grade": pd.Categorical(RNG.choice(["01", "NA"], 200)),
        "member": X[:200, 1] > 0,
        "visits": pd.array(RNG.choice([1, 2, 3, None], 200), "Int64"),
        "at": pd.Timestamp("2020-01-01", tz="Europe/Berlin") + pd.to_timedelta(RNG.integers(7000, size=200), "h"),
    }
)
LABELS = (FRAME["size"] + (FRAME["colour"] == "red") > 0.5).to_numpy()


def classifier(X, y):
    return ef.EvoClassifier(**QUICK, random_state=0).fit(X, y)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda frame: pl.from_pandas(frame).lazy()])
def test_every_kind_of_frame_is_matched_by_name(convert):
    shuffled = FRAME[FRAME.columns[::-1]].rename(columns=" {} ".format)
    reference = classifier(FRAME, LABELS)
    np.testing.assert_array_equal(reference.predict_proba(convert(shuffled)), reference.predict_proba(FRAME))
    other = classifier(convert(FRAME.rename(columns="{} ".format)), pl.Series(LABELS))
    np.testing.assert_array_equal(other.predict_proba(FRAME), reference.predict_proba(FRAME))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_network_matches_every_kind_of_frame_by_name(convert):
    (task,) = ef.network_tasks(convert({"a": X[:, 0], "b": X[:, 1]}), X[:, 0], [()])
    np.testing.assert_allclose(task.network([1, 0, 0]).predict(convert({"b": [5.0], " a": [2.0]})), [2])


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([True, False], [1, 0]),
        ([True, False], ["1", "0.0"]),
        ([1, 0], ["TRUE", "false"]),
        (pd.Categorical([1, 0]), [True, False]),
        (["01", "02"], [1, 2.0]),
        (pd.Categorical([1, 2]), ["01", "002"]),
        (["O'Neil", "a - b"], ["O’NEIL", "a – b"]),
        (pd.Categorical([1.5, 2.5]), ["1.50", "2,5"]),
    ],
)
def test_a_value_of_another_type_finds_its_category(trained, given):
    model = classifier(pd.DataFrame({"c": pd.Series(trained).take(np.arange(80) % 2)}), np.arange(80) % 2)
    np.testing.assert_array_equal(*(model.predict_proba(pd.DataFrame({"c": each})) for each in (given, trained)))


@pytest.mark.parametrize(
    ("texts", "number"),
    [
        (["1.500", "2,5", "3.000,5", "7,5-"], 1500),
        (["14:30", "59:10", "1:02:03", "45:00"], pd.Timedelta(seconds=870)),
        (["45m", "1h 30m", "2h 5m", "1h 10m"], pd.Timedelta(minutes=45)),
        (["1h 30min", "20 min", "45 min", "200 min"], 90),
    ],
)
def test_one_new_cell_is_read_as_its_training_column_was(texts, number, tmp_path):
    classifier(pd.DataFrame({"c": texts * 10}), [0, 1, 1, 0] * 10).save(tmp_path / "model")
    model = ef.load_model(tmp_path / "model")
    np.testing.assert_array_equal(*(model.predict_proba(pd.DataFrame({"c": [each]})) for each in (texts[0], number)))


@pytest.mark.parametrize(
    ("trained", "same", "other"),
    [
        ([f"{n} days" for n in range(40)], [pd.Timedelta(days=3)], [3]),
        (pd.to_timedelta(range(40), "D"), ["3 days"], pd.to_timedelta([3], "D")),
    ],
)
def test_a_duration_is_read_in_the_training_unit(trained, same, other):
    model = classifier(pd.DataFrame({"c": trained}), np.arange(40) > 20)
    np.testing.assert_array_equal(*(model.predict_proba(pd.DataFrame({"c": each})) for each in (same, other)))


def test_another_unit_is_refused():
    model = classifier(pd.DataFrame({"c": [f"{n} kg" for n in range(40)]}), np.arange(40) > 20)
    with pytest.raises(ef.EvoframeError, match="numbers of 'kg' in training, and now has cells like '17 lb'"):
        model.predict(pd.DataFrame({"c": ["17 lb"]}))


@pytest.mark.parametrize(
    ("form", "same", "unclear"),
    [
        ("{}%", ["12 %", "0"], [["12"], [12], [0.12], ["$12"]]),
        ("{}:00", ["12:00:00", "12:00 AM"], [["12"], [12]]),
        ("{}", [12, "0%"], [["12%"]]),
        ("${}", ["12", "0"], [["€12"], ["12%"]]),
    ],
)
def test_a_number_that_could_be_in_another_unit_is_refused(form, same, unclear, tmp_path):
    classifier(pd.DataFrame({"c": map(form.format, range(40))}), np.arange(40) > 20).save(tmp_path / "model")
    model = ef.load_model(tmp_path / "model")
    expected = model.predict_proba(pd.DataFrame({"c": [form.format(12), form.format(0)]}))
    np.testing.assert_array_equal(model.predict_proba(pd.DataFrame({"c": same})), expected)
    for cells in unclear:
        for rows in pd.DataFrame({"c": cells}), np.array([cells]):
            with pytest.raises(ef.EvoframeError, match=r"'c' held .* in training, and now has cells like"):
                model.predict(rows)


def test_a_bare_number_among_percentages_is_named():
    with pytest.warns(ef.EvoframeWarning, match="holds percentages with a '%' sign, so 1 other cells, such as '12'"):
        classifier(pd.DataFrame({"c": ["12", *(f"{n}%" for n in range(1, 40))]}), np.arange(40) > 20)


@pytest.mark.parametrize("kind", [np.float32, np.int64, object])
def test_a_masked_cell_is_missing(kind):
    whole, is_masked = (X[:80] * 10).round(), X[80:160] > 1
    masked, gaps = np.ma.array(whole.astype(kind), mask=is_masked), np.where(is_masked, np.nan, whole)
    model = classifier(masked, LABELS[:80])
    expected = classifier(gaps, LABELS[:80]).predict_proba(gaps)
    for predictor in model, model.model_:
        for rows in masked, list(masked):
            np.testing.assert_allclose(predictor.predict_proba(rows), expected, atol=1e-6)


@pytest.mark.parametrize("argument", ["y", "sample_weight", "groups"])
def test_a_masked_target_weight_or_group_is_refused(argument):
    values = np.arange(80) % 2 + 1
    arguments = {"y": values} | {argument: np.ma.array(values, mask=np.arange(80) == 5)}
    with pytest.raises(ef.EvoframeError, match=f"{argument} .*(missing|masked)"):
        ef.EvoClassifier(**QUICK).fit(X[:80], **arguments)


@pytest.mark.parametrize("write", [lambda at: at, lambda at: at.astype(str)])
def test_times_with_a_zone_are_refused_if_the_training_times_had_none(write):
    model = classifier(FRAME["at"].dt.tz_localize(None).to_frame(), LABELS)
    with pytest.raises(ef.EvoframeError, match="'at' had no time zone in training"):
        model.predict(write(FRAME[["at"]]))


def test_a_serial_number_among_dates_is_named():
    days = pd.DataFrame({"day": [45_075, *pd.date_range("2020", periods=39).date]})
    with pytest.warns(ef.EvoframeWarning, match="holds dates, so 1 other cells, such as '45075'"):
        classifier(days, np.arange(40) > 20)


def test_columns_that_differ_in_their_day_order_leave_it_open():
    dates = pd.DataFrame({"a": FRAME["at"].dt.strftime("%d/%m/%Y"), "b": FRAME["at"].dt.strftime("%m/%d/%Y")})
    with pytest.raises(ef.EvoframeError, match="day or the month first"):
        classifier(dates, LABELS).predict(pd.DataFrame({"a": ["01/02/2020"], "b": ["02/01/2020"]}))


def test_a_few_new_values_are_normal_and_many_are_named():
    model = classifier(FRAME, LABELS)
    assert len(model.predict(FRAME[:3].assign(colour=["red", "blue", "teal"]))) == 3
    with pytest.warns(ef.EvoframeWarning, match="'colour', 2 of 3 values are new to the model, such as 'rot'"):
        model.predict(FRAME[:3].assign(colour=["rot", "blau", "red"]))


@pytest.mark.parametrize("zone", ["Europe/Berlin", timezone(timedelta(hours=-5), "ours")])
@pytest.mark.parametrize("write", [lambda at: at, lambda at: at.astype(str)])
def test_times_without_a_zone_are_read_in_the_training_zone(zone, write, tmp_path):
    at = FRAME["at"].dt.tz_convert(zone)
    at = at[at.dt.hour != 2]  # On one night, that hour comes twice.
    classifier(pd.DataFrame({"at": write(at)}), at.dt.hour < 12).save(tmp_path / "model")
    model = ef.load_model(tmp_path / "model")
    expected = model.predict_proba(at.to_frame())
    for same in at.dt.tz_localize(None), at.dt.strftime("%d.%m.%Y %H:%M"), at.dt.tz_convert("Asia/Tokyo").astype(str):
        np.testing.assert_array_equal(model.predict_proba(same.to_frame()), expected)


def test_onnx_agrees_on_every_training_cell_and_beyond(evoframe, tmp_path):
    rng = np.random.default_rng(0)
    spellings = ["1.0", "2.00", "m²", "Leeds ", "lEEds", "other", "N/a", "", "TRUE"]
    cells = pd.DataFrame({"c": rng.choice(spellings, 900), "town": [f"t{n}" for n in rng.integers(200, size=900)]})
    cells = cells.assign(x=np.where(X[:, 1] > 1.5, -9999, X[:, 0]))
    y = np.sin(5 * X[:, 0]) + X[:, 0] + cells["c"].str.len() + cells["town"].str[-1].astype(int) / 5
    cells.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    evoframe("fit", tmp_path / "t.csv", "--seed", 0, "--seconds", 0, "-o", tmp_path / "model")
    new = pd.concat([cells, cells[:9].assign(x=np.linspace(-30, 30, 9), town="new")])
    for model in ef.load_model(tmp_path / "model"), ef.EvoRegressor(**QUICK, random_state=0).fit(cells, y).model_:
        model.export(tmp_path / "model.onnx")
        feed = {name: new[[name]].to_numpy() for name in new}
        (predicted,) = onnx_session(tmp_path / "model.onnx").run(None, feed)
        np.testing.assert_allclose(predicted, model.predict(new), atol=1e-3)


@pytest.mark.parametrize(
    ("codes", "share"), [([-9999], 0.05), ([-99, 999], 0.05), ([1e30], 0.6), (1e4 + 99 * NOISE, 0.05)]
)
def test_a_code_for_missing_does_not_flatten_its_column(codes, share):
    rng = np.random.default_rng(0)
    coded, is_code = X.copy(), rng.random(900) < share
    coded[is_code, 0] = rng.choice(codes, is_code.sum())
    assert classifier(coded[:600], X[:600, 0] > 0).score(X[600:], X[600:, 0] > 0) > 0.96


@pytest.mark.parametrize(("trained", "given"), [(np.float32, np.float64), (np.float64, np.float32)])
def test_a_code_is_the_same_in_either_precision(trained, given, tmp_path):
    coded = np.where(X > 1.5, -999.9, X)[:200]
    model = ef.EvoRegressor(**QUICK, random_state=0).fit(coded.astype(trained), X[:200].sum(axis=1))
    expected = model.predict(coded.astype(trained))
    np.testing.assert_allclose(model.predict(coded.astype(given)), expected, atol=1e-3)
    model.model_.export(tmp_path / "model.onnx")
    feed = {"X": coded.astype(given).astype(float)}
    np.testing.assert_allclose(onnx_session(tmp_path / "model.onnx").run(None, feed)[0], expected, atol=1e-3)


@pytest.mark.parametrize("trained", [[True, False], ["01", "00"], [True, 0, 1.0, False, 1, "other"]])
def test_onnx_finds_a_category_under_another_type(trained, tmp_path):
    model = classifier(pd.DataFrame({"c": trained * 30}), [1, 0] * (15 * len(trained)))
    model.model_.export(tmp_path / "model.onnx")
    new = pd.DataFrame({"c": ["1", "0", "1.0", "0.0", "True", "FALSE"]})
    _, chances = onnx_session(tmp_path / "model.onnx").run(None, {"c": new.to_numpy(object)})
    np.testing.assert_allclose(chances, model.predict_proba(new), atol=1e-4)


@pytest.mark.parametrize("outliers", [[99_999], [-9999] * 20, [1e300, -5000]])
def test_outlying_targets_are_left_out_and_named(outliers):
    y = 50 + 10 * X[:, 0] + NOISE
    with pytest.warns(ef.EvoframeWarning, match=f"far from that in {len(outliers)} rows"):
        model = ef.EvoRegressor(**QUICK, random_state=0).fit(X[:500], [*outliers, *y[len(outliers) : 500]])
    assert np.median(abs(model.predict(X[500:]) - y[500:])) < 0.9


def test_rare_large_targets_that_a_column_explains_are_learnt():
    y = np.where(X[:, 1] > 1.7, 1000, X[:, 0])
    assert ef.EvoRegressor(**QUICK, random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.7


def test_a_straight_line_stays_straight_to_twice_the_range():
    rows = np.random.default_rng(0).uniform(0, 10, (300, 2))
    model = ef.EvoRegressor(**QUICK, random_state=0).fit(rows, rows @ [2, -1] + 0.3 * NOISE[:300])
    far = np.array([[12.0, 5], [20, 5], [-10, 5], [5, 20], [20, 20]])
    np.testing.assert_allclose(model.predict(far), far @ [2, -1], atol=1)
    assert model.predict(np.array([[1e9, 5]])) < 50


EXPECTED = np.load(models.FOLDER / "expected-1.npz")


@pytest.mark.parametrize("name", ["classes", "amounts", "array"])
def test_a_version_1_model_predicts_as_before_also_when_saved_again(name, tmp_path):
    rows = models.numbers(models.new_rows()) if name == "array" else models.new_rows()
    ef.load_model(models.FOLDER / f"{name}-1.evoframe").save(tmp_path / "again")
    for model in map(ef.load_model, (models.FOLDER / f"{name}-1.evoframe", tmp_path / "again")):
        np.testing.assert_allclose(model.outputs(rows), EXPECTED[name], atol=1e-5)
        assert model.predict(rows).tolist() == pytest.approx(EXPECTED[f"{name} predictions"].tolist(), abs=1e-4)


def test_a_version_1_model_of_a_file_predicts_as_before(evoframe, tmp_path):
    models.new_rows().to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    _, out, _ = evoframe("predict", models.FOLDER / "file-1.evoframe", tmp_path / "new.csv")
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))["prediction"], EXPECTED["file predictions"], atol=1e-4)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [(["6:10", "45:00", "1:02:03"], [22_200, 162_000, 3723]), (["2 days", "3 days", "1 day"], [2, 3, np.nan])],
)
def test_a_version_1_model_reads_times_as_it_did_in_training(texts, numbers):
    spelling = ef.load_model(models.FOLDER / "amounts-1.evoframe").spelling
    np.testing.assert_array_equal(as_numbers("c", pd.Series(texts), spelling)[0], numbers)


def test_a_version_1_model_still_takes_any_sign_and_any_zone():
    model, rows = ef.load_model(models.FOLDER / "amounts-1.evoframe"), models.new_rows()
    zoned = {name: column.dt.tz_localize("UTC") for name, column in rows.select_dtypes("datetime").items()}
    assert zoned
    np.testing.assert_array_equal(model.predict(rows.assign(**zoned)), model.predict(rows))
    assert as_numbers("c", pd.Series(["50%", "2"]), model.spelling)[0].tolist() == [0.5, 2]

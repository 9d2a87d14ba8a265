"""Each column is taken for what it is, and none is thrown away without proof."""

import numpy as np
import pandas as pd
import pytest

import evoframe as ef
from evoframe.tables.dataset import load_dataset
from evoframe.tables.layout import Layout
from helpers import QUICK

ROW = np.arange(120)
TIMES = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(ROW * 104_729 % (900 * 1440), "min"))
CLOCK = (TIMES - TIMES.dt.normalize()).dt.total_seconds()


@pytest.fixture
def load(tmp_path):
    def load(values, name="c", y=ROW * 7 % 3, header=True, **choices):
        pd.DataFrame({name: values, "other": ROW % 7, "y": y}).to_csv(tmp_path / "t.csv", index=False, header=header)
        return load_dataset(tmp_path / "t.csv", Layout(), **choices)

    return load


@pytest.mark.parametrize(
    "layout",
    [
        "%m/%d/%y %H:%M",
        "%d.%m.%y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S.%f",
        "%d %b %y %H:%M",
        "%Y/%m/%d %H:%M",
        "%Y-%m-%d %I:%M %p",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%b %d, %Y %I:%M %p",
        "%a, %d %b %Y %H:%M:%S",
        "%Y%m%dT%H%M%S",
        "%d%b%Y:%H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_timestamps_are_dates(load, layout):
    assert load(TIMES.dt.strftime(layout)).X["c"].tolist() == TIMES.tolist()


@pytest.mark.parametrize("layout", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d %H:%M", "%d-%m-%y"])
@pytest.mark.parametrize("years", [0, 22])
def test_a_short_year_that_could_come_first_is_refused(load, layout, years):
    with pytest.raises(ef.EvoframeError, match="could have the year first or last"):
        load((TIMES - pd.DateOffset(years=years) if layout[1] == "y" else TIMES).dt.strftime(layout))


def test_a_short_year_of_an_unclear_century_is_refused(load):
    with pytest.raises(ef.EvoframeError, match="could lie in 1955 or in 2055"):
        load((TIMES - pd.DateOffset(years=65)).dt.strftime("%m/%d/%y"))


def test_a_given_order_puts_a_short_year_last(tmp_path):
    pd.DataFrame({"c": TIMES.dt.strftime("%d-%m-%y %H:%M"), "y": ROW % 2}).to_csv(tmp_path / "t.csv", index=False)
    assert load_dataset(tmp_path / "t.csv", Layout(day_first=True)).X["c"].tolist() == TIMES.tolist()


def test_a_web_servers_times_keep_their_offset(load):
    moments = load(TIMES.dt.strftime("%d/%b/%Y:%H:%M:%S +0100")).X["c"]
    assert moments.tolist() == TIMES.dt.tz_localize("Etc/GMT-1").tolist()


@pytest.mark.parametrize("layout", ["%b %Y", "%B-%Y", "%Y/%m", "%m/%Y", "%YM%m", "%YQ%q", "%Y-Q%q", "Q%q %Y"])
def test_months_and_quarters_are_dates(load, layout):
    periods = pd.period_range("1990", periods=len(ROW), freq="Q" if "%q" in layout else "M")
    assert load(periods.strftime(layout)).X["c"].tolist() == periods.start_time.tolist()


@pytest.mark.parametrize(
    ("texts", "seconds"),
    [
        (TIMES.dt.strftime("%I:%M %p"), CLOCK),
        (TIMES.dt.strftime("%I:%M:%S%p").str.lower(), CLOCK),
        (TIMES.dt.strftime("%H:%M:%S.250"), CLOCK + 0.25),
        ([f"{row}:30:15" for row in ROW], ROW * 3600 + 1815),
        ([f"{row % 9}:{row % 60:02d}.5" for row in ROW], ROW % 9 * 60 + ROW % 60 + 0.5),
        (pd.to_timedelta(ROW * 5001, "s").astype(str), ROW * 5001),
        ([f"PT{row}M30S" for row in ROW], ROW * 60 + 30),
        ([f"{row // 60}h {row % 60}m" if row > 9 else f"{row}m" for row in ROW], ROW * 60),
    ],
    ids=range(8),
)
def test_times_of_day_and_durations_are_seconds(load, texts, seconds):
    np.testing.assert_allclose(load(texts).X["c"], seconds)


@pytest.mark.parametrize(
    "texts",
    [
        [f"{1001 + row % 40 * 300:05d}" for row in ROW],
        [f"{2012 + row % 4}{'FAIL' if row % 5 == 0 else 'PASS'}" for row in ROW],
        [f"{2012 + row % 4}{'FAIL' if row % 40 == 0 else 'PASS'}" for row in ROW],
        [f"{'' if row % 4 else 'PC '}{17_000 + row % 80}" for row in ROW],
        [f"{2000 + row % 20}-{row % 20 + 1:02d}" for row in ROW],
    ],
    ids=range(5),
)
def test_codes_are_categories(load, texts):
    assert load(texts).X["c"].tolist() == texts


def test_values_below_a_detection_limit_leave_a_column_numeric(load):
    assert load(["<0.5" if row % 5 == 0 else row / 7 for row in ROW]).X["c"].count() == 96


@pytest.mark.parametrize(
    ("name", "values", "header"),
    [
        ("area", 30 + ROW * ROW, True),
        ("area", 30 + ROW * ROW, False),
        ("price", 200_000 + ROW * 7919 % 1009 * 100, False),
        ("year", 1900 + ROW, True),
        ("length", 40 + ROW, True),
        ("day", ROW + 1, True),
        ("dose", ROW + 1, True),
        ("price_index", 100 + 3 * ROW, True),
        ("reynolds_number", 500 + ROW * ROW, True),
        ("Mach No.", 3 + ROW * 7919 % 1009, True),
        ("atomic_number", ROW + 1, True),
        ("NO", 3 + ROW * 7919 % 1009, True),
    ],
)
def test_a_measurement_is_no_row_number(load, name, values, header):
    y = values * (2 + np.random.default_rng(0).normal(0, 0.02, len(ROW)))
    assert load(values, name, y, header).ignored == {}


@pytest.mark.parametrize("y", [ROW // 40, ROW * 1.5, np.sin(ROW * ROW), np.where(ROW % 25, ROW // 40, np.nan)])
@pytest.mark.parametrize("first", [1, 1001, 53_470])
def test_a_count_of_the_rows_is_left_out(load, y, first):
    assert load(ROW + first, "observation", y).ignored == {"observation": "row numbers"}


@pytest.mark.parametrize("name", ["No.", "Sl No", "invoice_no", "Sample code number"])
def test_a_name_can_prove_that_a_column_numbers_the_rows(load, name):
    assert load(ROW + 273, name).ignored == {name: "row numbers"}


def test_a_count_that_could_be_a_sweep_is_kept_and_named(load):
    data = load(ROW + 273, "kelvin", ROW // 100)
    assert (data.ignored, "'kelvin' rises by 1 from row to row" in data.notes[0]) == ({}, True)


@pytest.mark.parametrize(
    ("labels", "choices", "classes"),
    [
        (["EU", "NA", "APAC"], {}, {"EU", "NA", "APAC"}),
        (["YES", "NA", "NO"], {}, {"YES", "NO"}),
        (["Europe", "NA", "Asia"], {"labels": ["NA"]}, {"Europe", "NA", "Asia"}),
    ],
)
def test_na_can_be_a_class(load, labels, choices, classes):
    data = load(ROW % 5, y=labels * 40, **choices)
    assert set(data.y) == classes
    assert "NA" in classes or "If 'NA' is a class, pass --label NA" in data.notes[0]


@pytest.mark.parametrize("declare", [pd.Categorical, np.asarray])
def test_stores_are_categories_and_no_ids(declare):
    rng = np.random.default_rng(0)
    store = rng.integers(1, 41, 400)
    X, y = pd.DataFrame({"store_id": declare(store), "x": rng.normal(size=400)}), rng.normal(size=41)[store]
    assert ef.EvoRegressor(**QUICK, random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


def test_an_estimator_warns_of_each_column_that_it_drops():
    X = pd.DataFrame({"x": ROW % 7, "same": 1, "name": [f"n{row}" for row in ROW], "user_id": pd.Categorical(ROW)})
    with pytest.warns(ef.EvoframeWarning, match=r"left out: 'same' \(constant\), 'name' \(an id\)\."):
        ef.EvoClassifier(**QUICK).fit(X, ROW % 2)


def towns(count, rows):
    rng = np.random.default_rng(0)
    town, x = rng.integers(count, size=rows), rng.normal(size=rows)
    return pd.DataFrame({"town": [f"t{each}x" for each in town], "x": x}), rng.normal(size=count)[town], rng


@pytest.mark.parametrize("slope", [0, 2])
def test_hundreds_of_levels_keep_their_signal(slope):
    X, effect, rng = towns(400, 2800)
    y = effect + slope * X["x"] + rng.normal(0, 0.1, len(X))
    model = ef.EvoRegressor(**QUICK, random_state=0).fit(X[:2200], y[:2200])
    assert np.mean((model.predict(X[2200:]) - y[2200:]) ** 2) < 0.05


def test_hundreds_of_levels_tell_classes_apart():
    X, effect, _ = towns(300, 2400)
    y = np.digitize(effect, [-0.5, 0.5])
    assert ef.EvoClassifier(**QUICK, random_state=0).fit(X[:1900], y[:1900]).score(X[1900:], y[1900:]) > 0.95


def test_levels_that_mean_nothing_do_not_leak_the_target():
    X, _, rng = towns(400, 1200)
    model = ef.EvoRegressor(**QUICK, random_state=0).fit(X, rng.normal(size=len(X)))
    assert model.history_[-1]["cross_validation"] > 0.95

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evoframe as ef
from evoframe.tables.dataset import load_dataset
from evoframe.tables.layout import Layout
from helpers import messy_frame

X, Y = messy_frame(60)
FRAME = X.assign(bought=Y)
CLEAN = FRAME.to_csv(index=False)
SEMICOLONS = FRAME.to_csv(index=False, sep=";", decimal=",")


@pytest.fixture
def load(tmp_path):
    def load(contents, name="table.csv", layout=None, **choices):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return load_dataset(tmp_path / name, Layout(**layout or {}), **choices)

    return load


def saved_by(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def assert_same(one, other):
    assert (one.target, one.task, one.ignored, one.y.tolist()) == (
        other.target,
        other.task,
        other.ignored,
        other.y.tolist(),
    )
    pd.testing.assert_frame_equal(one.X.reset_index(drop=True), other.X.reset_index(drop=True))


def test_a_clean_file(load):
    data = load(CLEAN)
    assert (data.header, data.target, data.task, data.y.tolist()) == (True, "bought", "classification", Y.tolist())
    assert data.ignored == {"customer_id": "an id", "country": "constant", "remark": "free text"}
    for name in "size", "colour", "day":
        assert data.X[name].tolist() == X[name].tolist()
    np.testing.assert_array_equal(data.X["visits"], X["visits"].astype(float))


@pytest.mark.parametrize(
    "contents",
    [
        SEMICOLONS,
        FRAME.to_csv(index=False, sep="\t"),
        FRAME.to_csv(index=False, decimal=","),
        FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL, na_rep="?"),
        FRAME.to_csv(index=False, na_rep="NA", date_format="%d.%m.%Y"),
        FRAME.to_csv(index=False, date_format="%m/%d/%y"),
        FRAME.to_csv(index=False, date_format="%b %d, %Y"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        SEMICOLONS.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", " , "),
        "Sales, by customer\n\n" + SEMICOLONS,
        "Sales report,,,,,,,,,\nExported,2024-01-01,,,,,,,,\n" + CLEAN,
        CLEAN.replace(",yes\n", ",YES\n", 2).replace(",red,", ",Red,", 1).replace(",VN,", ",vn,", 1),
    ],
    ids=range(18),
)
def test_a_file_as_people_save_it_equals_the_clean_one(load, contents):
    assert_same(load(contents), load(CLEAN))


def test_excel_parquet_and_arff(load):
    assert_same(
        load(saved_by(lambda file: FRAME.to_excel(file, index=False, startrow=2, startcol=1)), "table.xlsx"),
        load(CLEAN),
    )
    parquet = load(saved_by(FRAME.to_parquet), "table.parquet")
    assert (list(parquet.X), parquet.y.tolist()) == (list(load(CLEAN).X), Y.tolist())
    rows = "".join(f"{row / 3},{row % 3 + 1},'it\\'s, {row % 2}'\n% a comment\n" for row in range(12))
    arff = load(
        f"@relation r\n@attribute 'leaf size' real\n@ATTRIBUTE code {{1,2,3}}\n@attribute c string\n"
        f"@data\n?,1,'it\\'s, 0'\n{rows}",
        "t.arff",
    )
    assert (list(arff.X), arff.X["code"].dtype, set(arff.y)) == (
        ["leaf size", "code"],
        "category",
        {"it's, 0", "it's, 1"},
    )


@pytest.mark.parametrize(
    ("name", "rows", "features", "ignored"),
    [
        ("breast-cancer-wisconsin.data", 699, 9, {"1": "an id"}),
        ("tic-tac-toe.data", 958, 9, {}),
        ("ionosphere.data", 351, 33, {"2": "constant"}),
        ("crx.data", 690, 15, {}),
        ("heart.dat", 270, 13, {}),
        ("transfusion.data", 748, 4, {}),
        ("monks-1.train", 124, 6, {"8": "an id"}),
    ],
)
def test_real_files(name, rows, features, ignored, data_file):
    data = load_dataset(data_file(name), Layout(), target=1 if "monks" in name else None)
    assert (len(data.y), data.X.shape[1], data.ignored, data.task, len(set(data.y))) == (
        rows,
        features,
        ignored,
        "classification",
        2,
    )


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("", range(60), "row numbers"),
        ("case", [*range(1, 30), *range(40, 71)], "row numbers"),
        ("patientId", [row // 2 * 13 for row in range(60)], "an id"),
        ("CUSTOMERID", [row * 7919 % 10_007 for row in range(60)], "an id"),
        ("customer", [row * row for row in range(60)], "row numbers"),
        ("ticket", [f"T-{row}" for row in range(60)], "an id"),
        ("income", [row * 7919 % 10_007 for row in range(60)], None),
        ("humid", [row % 40 for row in range(60)], None),
    ],
)
def test_row_numbers_and_ids_are_no_features_unless_kept(load, name, values, reason):
    contents = pd.DataFrame({name: values, "x": np.arange(60) % 7, "y": np.arange(60) // 30}).to_csv(index=False)
    assert load(contents).ignored.get(name or "1") == reason
    assert load(contents, keep=["1"]).ignored == {}


cells = {
    "number": st.floats(-1e6, 1e6).map(lambda number: f"{number:.2f}"),
    "integer": st.integers(-99, 99).map(str),
    "category": st.sampled_from(["a b", "é", 'say "x"', "p,q", "u;v", "+"]),
}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.data(),
    st.lists(st.sampled_from(list(cells)), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.booleans(),
)
def test_fuzzed_layouts_give_back_every_row_and_name(load, data, kinds, separator, header, title):
    rows = data.draw(st.lists(st.tuples(*(cells[kind] for kind in kinds)), min_size=4, max_size=8))
    rows = [[*row, str(at), label] for at, row in enumerate(rows) for label in ("cat", "dog")]
    names = [f"name {position}" for position in range(len(rows[0]))]
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows([["My table"]] * title + [names] * header + rows)
    found = load(buffer.getvalue())
    assert (found.header, found.y.tolist()) == (header, [row[-1] for row in rows])
    assert found.names == (names if header else [str(position + 1) for position in range(len(names))])
    for position, kind in enumerate(kinds):
        if (name := found.names[position]) in found.X:
            assert found.X[name].tolist() == [
                row[position] if kind == "category" else float(row[position]) for row in rows
            ]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.lists(st.sampled_from(["", "1", "2,5", "a", "?", '"', "1/2/2020", "#", "1.000", "inf"]), max_size=4),
        max_size=9,
    ),
    st.sampled_from(",; "),
)
def test_any_text_gives_a_table_or_a_clear_error(load, rows, separator):
    try:
        data = load("\n".join(map(separator.join, rows)))
    except ef.EvoframeError:
        return
    assert len(data.X) == len(data.y) >= 4


def column_of(*values):
    return "x,y\n" + "".join(f'"{value}",{row % 2}\n' for row, value in enumerate(values))


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234.5", "-2", "$3", "4"], [1234.5, -2, 3, 4]),
        (["12.5%", "-2 %", "0", "4%"], [0.125, -0.02, 0, 0.04]),
        (["1.234,5", "−2", "3 €", "1 000"], [1234.5, -2, 3, 1000]),
        (["1,234", "1,234,567", "(5)", "1e3"], [1234, 1234567, -5, 1000]),
        (["1.5-", "2", "3", "4-"], [-1.5, 2, 3, -4]),
        (["0,125", "1,250", "7", ",5"], [0.125, 1.25, 7, 0.5]),
    ],
)
def test_numbers_as_people_write_them(load, texts, numbers):
    assert load(column_of(*texts)).X["x"].tolist() == pytest.approx(numbers)


def test_a_few_words_among_numbers_are_missing_and_reported(load):
    data = load(column_of(*np.arange(30) / 4, "unknown", "<5"))
    assert data.X["x"].isna().sum() == 2
    assert "'unknown', '<5'" in data.notes[0]
    assert load(column_of(*["2", "3", "4", "5more"] * 5)).X["x"].tolist()[:4] == ["2", "3", "4", "5more"]


@pytest.mark.parametrize(
    ("contents", "message", "override"),
    [
        (column_of("1,234", "12", "2,500", "7"), "'1,234' could mark decimals or thousands", {"decimal": "."}),
        (
            column_of("01/02/2024", "03/04/2024", "05/06/2024", "07/08/2024"),
            "day or the month first",
            {"day_first": True},
        ),
        ("7,9,label\n" + "1,2,a\n3,5,b\n" * 4, "could be a header", {"header": True}),
    ],
)
def test_what_is_ambiguous_is_named_and_has_an_override(load, contents, message, override):
    with pytest.raises(ef.EvoframeError, match=message):
        load(contents)
    assert len(load(contents, layout=override).y) >= 4


@pytest.mark.parametrize(
    ("contents", "choices", "message"),
    [
        ("\n\n", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("x,y\n" + "1,a\n2,a\n" * 3, {}, "one class"),
        (CLEAN, {"target": "bougth"}, "Did you mean 'bought'"),
        ("x,order_id\n1,2\n", {}, "looks like an id"),
        (CLEAN, {"target": 11}, "Unknown column '11'"),
        (CLEAN + "1,2,3\n", {}, "Line 62 has 3 cells where the table has 10"),
        ("x,y\n" + "".join(f"{row % 5},{row / 2}\n" for row in range(30)) + "1,about 3\n", {}, "'about 3' in line 32"),
        (
            "id,y\n" + "".join(f"{row},{row % 2}\n" for row in range(30)),
            {},
            "no column to learn 'y' from. 'id': row numbers",
        ),
        (bytes(range(256)), {}, "is not text"),
        ("1," * 10_001, {}, "limit is 10,000 columns"),
        (b"PK junk", {"name": "table.xlsx"}, "not a readable workbook"),
        (b"junk", {"name": "table.parquet"}, "not a readable Parquet"),
    ],
    ids=range(13),
)
def test_bad_files_name_their_cause(load, contents, choices, message):
    with pytest.raises(ef.EvoframeError, match=message):
        load(contents, **choices)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2 * 10**9)
    with pytest.raises(ef.EvoframeError, match="The limit is 1 GB"):
        load_dataset(tmp_path / "huge.csv", Layout())


def test_table_tasks_fit_their_scaling_on_training_rows_only(tmp_path):
    FRAME.to_csv(path := tmp_path / "table.csv", index=False)
    before, test_rows = ef.table_tasks(path)[0], load_dataset(path, Layout()).split(0.3, 0)[1]
    FRAME.assign(size=np.where(np.isin(range(60), test_rows), 1e6, FRAME["size"])).to_csv(path, index=False)
    np.testing.assert_array_equal(ef.table_tasks(path)[0].train.X, before.train.X)
    assert (len(before.train), len(before.test)) == (42, 18)


ROWS = [f"{row * 7 % 11}.5,{row * 5 % 13},{'ab'[row % 2]}" for row in range(30)]


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ([*ROWS[:9], "x,z,y", *ROWS[9:]], "line 11"),
        (["kg,cm,class", *ROWS], "line 2"),
        ([*ROWS, "Total,500,a"], "line 32"),
    ],
)
def test_rows_that_are_no_data_are_left_out_and_named(load, lines, note):
    data = load("\n".join(["x,z,y", *lines]))
    assert_same(data, load("\n".join(["x,z,y", *ROWS])))
    assert note in data.notes[0]


def test_a_stray_quote_swallows_no_rows(load):
    with pytest.raises(ef.EvoframeError, match=r"Line 4 .*quote"):
        load("\n".join(["x,z,y", *ROWS[:2], '"12 inch,1,a', *ROWS, '14",1,b']))


@pytest.mark.parametrize(("spell", "value"), [("{}.5 kg", 1.5), ("{}.5°C", 1.5), ("{}:30", 5400)])
def test_units_and_times_are_numbers(load, spell, value):
    assert load(column_of(*map(spell.format, [9, 1, *range(24)]))).X["x"].iloc[1] == value


def test_numbers_survive_many_dashes_and_a_point_among_semicolons_is_not_guessed(load):
    assert load(column_of(*["-"] * 60, *np.arange(40) / 4)).X["x"].count() == 40
    with pytest.raises(ef.EvoframeError, match="could mark decimals or thousands"):
        load("x;y\n" + "3.142;a\n2.718;b\n" * 3)


def test_a_semicolon_in_a_text_column_is_no_separator(load):
    found = load("".join(f"{row % 5}.5,u;{'vw'[row % 2]},{'cat' if row % 3 else 'dog'}\n" for row in range(12)))
    assert (found.X.shape, set(found.y)) == ((12, 2), {"cat", "dog"})
    amounts = load("".join(f"{row % 5},5 kg;{'cat' if row % 3 else 'dog'}\n" for row in range(12)))
    assert amounts.X["1"].tolist()[:2] == [0.5, 1.5]

"""Files are read as their formats say."""

import bz2
import datetime
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import evoframe as ef
from evoframe.tables.dataset import load_dataset
from evoframe.tables.layout import Layout
from evoframe.tables.reading import read_table

ROWS = "".join(f"{row * 7 % 11}.5,{row * 5 % 13},{'ab'[row % 2]}\n" for row in range(30))
CSV = f"x,z,y\n{ROWS}"


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="table.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


PACKERS = {
    "t.csv.gz": gzip.compress,
    "t.csv.bz2": bz2.compress,
    "t.CSV.XZ": lzma.compress,
    "t.zip": lambda contents: zipped({"data/t.csv": contents, "__MACOSX/data/._t.csv": "x"}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_a_compressed_file_opens_within_the_limit(saved, name, monkeypatch):
    packed = PACKERS[name]((CSV + ROWS * 20).encode())
    assert read_table(saved(packed, name), Layout()).frame.equals(read_table(saved(CSV + ROWS * 20), Layout()).frame)
    with pytest.raises(ef.EvoframeError, match=r"Cannot (unpack|read)"):
        read_table(saved(packed[:-30], name), Layout())
    monkeypatch.setattr("evoframe.tables.reading.MAX_BYTES", 2 * len(packed))
    with pytest.raises(ef.EvoframeError, match="The limit is"):
        read_table(saved(packed, name), Layout())


def test_an_archive_of_two_tables_names_them(saved):
    with pytest.raises(ef.EvoframeError, match=r"'a\.csv', 'b\.csv'"):
        read_table(saved(zipped({"a.csv": CSV, "b.csv": CSV}), "t.zip"), Layout())


@pytest.mark.parametrize("marks", ["✓✗", "●○", "是否", "👍👎", "éè", "↑↓", "ДН"])
@pytest.mark.parametrize("title", ["", "# coding: cp1252\n"])
def test_valid_utf_8_is_utf_8(saved, marks, title):
    text = title + "a,b\n" + "".join(f"{marks[row % 2]},{marks[row % 3 % 2]}\n" for row in range(40))
    assert set(read_table(saved(text), Layout()).frame["a"]) == set(marks)


def test_a_workbook_keeps_its_types_and_hides_its_hidden_sheets(saved):
    book = openpyxl.Workbook()
    book.active.append(["ratio", "typed in", "when", "took", "y"])
    for row in range(12):
        when, took = datetime.datetime(2024, 1, row + 1, 8), datetime.timedelta(hours=20 + row)
        book.active.append([1.234 + row, f"{row},5", when, took, 2.125 * row])
    hidden = book.create_sheet("lookup")
    hidden.sheet_state = "hidden"
    for row in range(3):
        hidden.append([row, row])
    book.save(buffer := io.BytesIO())
    data = load_dataset(saved(buffer.getvalue(), "t.xlsx"), Layout())
    np.testing.assert_allclose(data.X["ratio"], 1.234 + np.arange(12))
    np.testing.assert_allclose(data.X["typed in"], 0.5 + np.arange(12))
    np.testing.assert_allclose(data.X["took"], 3600 * (20 + np.arange(12)))
    np.testing.assert_allclose(data.y, 2.125 * np.arange(12))
    assert data.X["when"].dt.day.tolist() == list(range(1, 13))


def test_parquet_keeps_its_types_whatever_the_decimal_mark(saved):
    frame = pd.DataFrame({"region": pd.Categorical(["NA", "EU"] * 5), "y": 1.125 + np.arange(10)})
    data = load_dataset(saved(frame.to_parquet(), "t.parquet"), Layout(decimal=","))
    assert (data.y.tolist(), data.X["region"].tolist()) == (frame["y"].tolist(), ["NA", "EU"] * 5)


ARFF = """% A comment's quote.
@RELATION 'a test'
@attribute\t"leaf size"\tREAL % in cm
@attribute region {NA, 'null', "a, b", '?'}
@attribute note string
@attribute seen date "dd/MM/yyyy 'at' HH:mm"
@attribute y {yes,no}
@data % The rows follow.
1.5\tNA\t'it\\'s 5%'\t"01/02/2024 at 10:30"\tyes
?, 'null', "say \\"x\\"\\n", ?, no % A trailing comment.
2,"a, b",'',?,yes, {2.5}
3,'?',?,?,no
{0 4, 2 x, 3 ?, 4 no}
"""


def test_arff_follows_its_specification(saved):
    table = read_table(saved(ARFF, "t.arff"), Layout())
    np.testing.assert_array_equal(table.frame["leaf size"], [1.5, np.nan, 2, 3, 4])
    assert table.frame["region"].tolist() == ["NA", "null", "a, b", "?", "NA"]
    assert table.frame["note"].tolist() == ["it's 5%", 'say "x"\n', "", None, "x"]
    assert table.frame["seen"].iloc[0] == pd.Timestamp("2024-02-01 10:30")
    data = load_dataset(saved(ARFF, "t.arff"), Layout(), target="region")
    assert (set(data.y), data.weights.tolist()) == ({"NA", "null", "a, b", "?"}, [1, 1, 2.5, 1, 1])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("NA,NA,x,?,yes", "Line 14 has 'NA', which the declaration of 'leaf size'"),
        ("1,EU,x,?,yes", "Line 14 has 'EU'"),
        ("1,NA,x,2024-01-01,yes", "Line 14 has '2024-01-01'"),
        ("1,NA,x", "Line 14 has 3 values"),
        ("1,NA,'x,?,yes", "Line 14 leaves a quote open"),
        ("1,NA,x,?,yes,{-1}", "the weight '-1'"),
        ("{9 1}", "from 0 to 4"),
    ],
)
def test_a_row_that_breaks_its_arff_header_is_named(saved, row, message):
    with pytest.raises(ef.EvoframeError, match=message):
        read_table(saved(ARFF + row, "t.arff"), Layout())


SURVEY = [f"{3200000 + 7 * row},{['Yes', 'No'][row % 2]},{'Tea' * (row % 3 > 0)},{'ABC'[row % 3]}" for row in range(30)]


@pytest.mark.parametrize(
    ("head", "rows"),
    [
        ("x,z,y\nkg,,", ROWS.split()),
        ("x,z,y\n,[m/s],class", ROWS.split()),
        ("x,z,y\n%,°C,", ROWS.split()[:2]),
        ("RespondentID,Smoke?,Drinks,Steak?\n,Response,Tea,Response", SURVEY),
        ("RespondentID,Smoke?,Drinks,Steak?\n,Response,Tea,Open-Ended Response", SURVEY),
        ("Id,Q1,Q2,Q3\nResponse ID,Do you smoke?,Drinks?,Steak?\n{id},{QID1},{QID2},{QID3}", SURVEY),
    ],
)
def test_further_header_rows_are_no_data(saved, head, rows):
    frame = read_table(saved("\n".join([head, *rows])), Layout()).frame
    assert [",".join(row) for row in frame.to_numpy()] == rows


@pytest.mark.parametrize("first", ["unknown,?,a", "?,?,c", "1.5,none,c"])
def test_an_odd_first_row_is_still_data(saved, first):
    assert len(read_table(saved(f"x,z,y\n{first}\n{ROWS}"), Layout()).frame) == 31


def test_aligned_numbers_before_a_tab_are_columns(saved):
    text = "".join(f'1{row}.5   8   {"?" if row == 3 else "301.0"}  1\t"blue coupe {row % 2}"\n' for row in range(9))
    assert read_table(saved(text), Layout()).frame.iloc[0].tolist() == ["10.5", "8", "301.0", "1", "blue coupe 0"]
    with_thousands = "".join(f"1{row} 500\tblue coupe\n" for row in range(9))
    assert read_table(saved(with_thousands), Layout()).frame.iloc[0].tolist() == ["10 500", "blue coupe"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x,c,z\n,,\n2,red,0\n1,red,0\n,,\n", 4),
        ("x,c,z\n,,\n", 1),
        (",red,\n2,red,0\n1,blue,0\n", 3),
        (",,\n,green,\n2,red,0\n1,blue,0\n", 4),
        ("New rows,,\n,,\nx,c,z\n2,red,0\n\n1,red,0\n\n", 2),
        ("x,c,z\nkg,,N\n2,red,0\n", 1),
        ('x\n1\n\n2\n""\n', 4),
    ],
)
def test_rows_to_predict_are_all_kept(saved, text, rows):
    known = ["x", "y"] if text.startswith("x\n") else ["x", "c", "z", "y"]
    assert len(read_table(saved(text), Layout(), known).frame) == rows


@pytest.mark.parametrize(
    ("text", "known", "first"),
    [
        ("0,1,2\n5,2,1\n", "0 1 2", ["5", "2", "1"]),
        ("2020,2019\n5,6\n7,8\n", "2019 2020 y", ["5", "6"]),
        ("1,2\n5,6\n", "1 2 3", ["1", "2"]),
        ("teal,1\n" + "red,2\nblue,3\n" * 4, "1 2 3", ["teal", "1"]),
        ("n,a,b\nAnn,-,-\nBob,1,2\nCy,3,4\n", "n a b y", ["Ann", "-", "-"]),
        ("c,d\nno,no\n" + "yes,yes\n" * 9, "c d y", ["no", "no"]),
        ("c,d,e,f\nr,s,t,u\n" + "a,b,c,d\n" * 3, "c d e f y", list("rstu")),
        ("a\n1,5\n2,5\n3,5\n", "a y", ["1,5"]),
        ("town\nNew York\nSan Jose\nEl Paso\n", "town y", ["New York"]),
    ],
    ids=range(9),
)
def test_the_first_row_to_predict_is_the_first_row_of_data(saved, text, known, first):
    assert read_table(saved(text), Layout(), known.split()).frame.iloc[0].tolist() == first


def test_a_surveys_second_names_are_left_out_of_new_rows_too(saved):
    path = saved("q1,q2,q3\nResponse,Response,Response\n" + "yes,no,yes\nno,yes,no\n" * 9)
    training = read_table(path, Layout())
    assert len(read_table(path, Layout(), list(training.frame), training.spelling).frame) == 18


@pytest.mark.parametrize(
    ("training", "new"), [("a;b\n1,5;2\n2,5;3\n", "a,b\n1.234,5\n"), ("a,b\n1.5,2\n2.5,3\n", "a;b\n1,234;5\n")]
)
def test_the_training_decimal_mark_does_not_settle_a_file_of_the_other_style(saved, training, new):
    usual = read_table(saved(training), Layout()).spelling
    with pytest.raises(ef.EvoframeError, match="could mark decimals or thousands"):
        read_table(saved(new), Layout(), ["a", "b"], usual)

"""A study's tables and figures."""

import itertools
import os
import re
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

import evoframe as ef
from evoframe.plots import paper
from evoframe.plots.paper import render
from evoframe.studies.report import latex, results
from evoframe.studies.report.collecting import collect_runs
from evoframe.studies.report.figures import plan_figures
from evoframe.studies.report.table import Bold, Table
from evoframe.studies.running.store import open_store
from helpers import sphere, spheres
from stored import FOLDER
from synthetic import store_runs


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "render", lambda planned: (b"", b""))  # It would take most of the time.

    def run(**keys):
        with ThreadPoolExecutor(1) as executor:
            return ef.study(**{"output": tmp_path} | keys, executor=executor, progress=False)

    return run


def figures_of(folder):
    with open_store(folder) as store:
        return plan_figures(store.manifest(), collect_runs(store.manifest(), store))


def bold(table):
    return [(row[0], table.rows[0][at]) for row in table.rows for at, cell in enumerate(row) if isinstance(cell, Bold)]


@pytest.mark.filterwarnings("error")
def test_the_plan_says_so_before_it_runs(study, tmp_path):
    with pytest.raises(ef.EvoframeWarning, match="Too few seeds"):
        study(problems=[spheres(2)], algorithms=["ea", "de"], seeds=3)
    assert not list(tmp_path.iterdir())


def test_a_constrained_study_and_one_that_maximises(study, tmp_path):
    tasks = [
        ef.Task(sphere, [-5] * 2, 5, constraints=lambda x: 4.5 - x[:, :1], name="narrow"),
        ef.Task(sphere, [-5] * 2, 5, constraints=lambda x: 9 - x[:, :1], name="impossible"),
        ef.Task(sphere, [-5] * 2, 5, maximise=True, name="high"),
    ]
    plan = {"problems": [tasks], "algorithms": ["ea"], "seeds": 3, "generations": 30, "population": 4}
    finished = study(**plan)
    assert study(**plan).runs.equals(finished.runs)  # Even the seconds: nothing was run again.
    tables = {table.name: table.rows for table in finished.tables}
    assert [row[-1][:3] for row in tables["feasible-rate"][1:]] == ["3/3", "0/3"]
    assert tables["result"][3][:2] == ["high", "value"]
    assert float(tables["result"][3][2].split()[0]) == pytest.approx(
        finished.runs.query("task == 3").value.mean(), 0.01
    )
    narrow, impossible, high = (panel.series[0].y for panel in figures_of(tmp_path)[0].panels)
    assert (narrow[0], narrow[-1] >= 4.5**2, np.isinf(impossible).all(), high[-1] > high[0] > 0) == (
        np.inf,
        *[True] * 3,
    )


def two_bowls(x):
    return np.column_stack([sphere(x), sphere(x - 1)])


def area(values, reference):
    """Between a front of two objectives, both minimised, and the point."""
    x, y = values[values[:, 0].argsort()].T
    return (np.diff([*x, reference[0]]) * (reference[1] - y)).sum()


def test_fronts_are_stored_measured_and_drawn(study, tmp_path):
    steps = np.linspace(0, 1, 9)[:, None] * [1, 1]
    known = ef.Task(two_bowls, [-2] * 2, 2, objectives=2, name="known")
    known.front = two_bowls(steps)
    signed = ef.Task(lambda x: two_bowls(x) * [1, -1], [-2] * 2, 2, objectives=2, maximise=[False, True], name="signed")
    algorithms = [
        {"name": "ea", "label": "brief", "generations": 0},
        {"name": "ea", "label": "long", "generations": 15},
    ]
    plan = {"problems": [{"label": "p", "tasks": [known, signed]}], "algorithms": algorithms, "seeds": 5}
    finished = study(**plan)
    assert study(**plan).runs.equals(finished.runs)
    assert study().runs.equals(finished.runs)
    assert finished.compare()["verdict"].tolist() == [1, 1]
    assert finished.compare("hypervolume")["task"].tolist() == [2]
    assert finished.compare("cost").empty  # A front has none.

    fronts = {(label, seed): finished.fronts("p", label, seed) for label in ("brief", "long") for seed in range(5)}
    alone = ef.run("ea", [known, signed], generations=15, seed=3).fronts[1]
    np.testing.assert_array_equal(fronts["long", 3][1].values, alone.values)
    np.testing.assert_array_equal(fronts["long", 3][1].solutions, alone.solutions)
    pooled = np.concatenate([each[1].values * [1, -1] for each in fronts.values()])
    reference = pooled.max(axis=0) + 0.1 * np.ptp(pooled, axis=0)
    for (label, seed), (first, second) in fronts.items():
        rows = finished.runs.query(f"algorithm == '{label}' and seed == {seed}")
        distances = np.linalg.norm(known.front[:, None] - first.values, axis=2)
        assert rows["igd"].iloc[0] == pytest.approx(distances.min(axis=1).mean())
        assert rows["hypervolume"].iloc[1] == pytest.approx(area(second.values * [1, -1], reference))

    median = finished.runs.query("algorithm == 'long' and task == 2").sort_values("hypervolume")["seed"].iloc[2]
    drawn = figures_of(tmp_path)[0].panels[1].series[1]
    np.testing.assert_array_equal(np.column_stack([drawn.x, drawn.y]), fronts["long", median][1].values)


@pytest.mark.parametrize(("scale", "is_share"), [(1, False), (1e6, True), (1e-6, True)])
def test_a_study_of_100_objectives_has_its_hypervolumes(study, scale, is_share):
    task = ef.Task(lambda x: scale * np.repeat(two_bowls(x), 50, axis=1), [0] * 2, 1, objectives=100)
    finished = study(problems=[{"label": "p", "tasks": task}], algorithms=["ea"], seeds=2, generations=0)
    fronts = [finished.fronts("p", "ea", seed)[0].costs / scale for seed in range(2)]
    pooled = np.concatenate(fronts)
    corner = pooled.max(axis=0) + 0.1 * np.ptp(pooled, axis=0)
    boxes = [(corner - front) / (corner - pooled.min(axis=0) if is_share else 1) for front in fronts]
    expected = [area(-(sides[:, [0, -1]] ** 50), [0, 0]) for sides in boxes]
    assert finished.runs["hypervolume"].tolist() == pytest.approx(expected, rel=0.01, abs=0)
    assert ("as a share" in finished.tables[-1].caption) == is_share


@pytest.mark.parametrize("objectives", [2, 4])
@pytest.mark.parametrize(("least", "feasible"), [(4, 1), (9, 0)])
def test_a_study_survives_runs_whose_front_is_empty(study, tmp_path, objectives, least, feasible):
    keys = {"objectives": objectives, "constraints": lambda x: least - x[:, :1]}
    task = ef.Task(lambda x: np.tile(two_bowls(x), objectives // 2), [-5] * 2, 5, **keys)
    budget = {"generations": 0, "population": 4}
    finished = study(problems=[{"label": "p", "tasks": task}], algorithms=["ea", "nsga2"], seeds=5, **budget)
    for seed in range(5):
        alone, [front] = ef.run("ea", task, seed=seed, **budget), finished.fronts("p", "ea", seed)
        np.testing.assert_array_equal(front.solutions, alone.fronts[0].solutions, strict=True)
        assert front.to_frame().equals(alone.fronts[0].to_frame())
        np.testing.assert_array_equal(finished.solutions("p", "ea", seed), [alone.best[0].solution])
    assert (finished.runs["hypervolume"] > 0).sum() == 2 * feasible
    assert {table.name: table.rows for table in finished.tables}["feasible-rate"][1][1].startswith(f"{feasible}/5")
    assert finished.compare()["p"].tolist() == [1]
    assert study().tables == finished.tables
    assert all(render(figure)[0].startswith(b"%PDF") for figure in figures_of(tmp_path))


def test_names_and_labels_may_be_numbers(study, tmp_path):
    tasks = spheres(2, 3)
    tasks[0].name, tasks[1].name = 2000, 0.5
    algorithms = [{"name": "ea", "label": 1}, {"name": "de", "label": 0}]
    problems = [tasks, {"label": 7, "tasks": tasks}]
    finished = study(problems=problems, algorithms=algorithms, control=0, title=3, seeds=2, generations=1)
    cost = next(table for table in finished.tables if table.name == "cost")
    assert cost.rows[0] == ["problem", "task", "1", "0"]
    assert [row[:2] for row in cost.rows[1:]] == [[p, task] for p in ("2000, 0.5", "7") for task in ("2000", "0.5")]
    assert set(finished.compare()["against"]) == set(study(ours=1).compare()["against"]) == {"0"}
    assert set(finished.compare(control=1)["against"]) == {"1"}
    np.testing.assert_array_equal(finished.solutions(7, 1, 0)[0], finished.solutions("7", "1", 0)[0])
    assert render(figures_of(tmp_path)[0])[0].startswith(b"%PDF")


def test_an_objective_that_changes_directory_moves_neither_output_nor_tables(study, tmp_path, monkeypatch):
    def wandering(x):
        os.chdir(tmp_path / "elsewhere")
        return sphere(x)

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": np.arange(40) / 3, "y": np.arange(40) % 2}).to_csv("rows.csv", index=False)
    problems = [ef.Task(wandering, [0], [1]), "rows.csv"]
    finished = study(problems=problems, algorithms=["ea"], seeds=2, generations=0, output="out")
    assert (finished.folder, finished.failures, len(finished.curves)) == (tmp_path / "out", [], len(finished.runs))
    assert finished.solutions("rows.csv", "ea", 0)
    assert (tmp_path / "out/report.html").is_file()
    assert not list((tmp_path / "elsewhere").iterdir())


def test_the_report_opens_with_what_was_run_and_is_made_again_without_its_plan(study, evoframe, tmp_path):
    plan = {"problems": [{"label": "bowls", "tasks": spheres(2, 3)}], "seeds": [0, 1, 2, 7], "generations": 3}
    study(**plan, algorithms=["de", "shade", "mfde", {"name": "ea", "sweep": {"population": [4]}}])
    finished = study(**plan, algorithms=["ea", {"name": ef.Generational, "label": "mine"}])
    settings = finished.tables[1]
    assert bold(settings) == [("algorithm", "mine"), ("crossover.gene_swap", "mine")]
    assert ["mutation.eta", "5", "5"] in settings.rows
    opening = (tmp_path / "tables.md").read_text(encoding="utf-8").partition("## Settings")[0]
    assert re.search(r"4 seeds \(0 to 2, 7\).*numpy \d.*, on \w.*\| bowls \| 2 \| 30 \| 3 \|", opening, re.DOTALL)
    assert not list(tmp_path.glob("figures/sweep*"))  # It belonged to the first plan.

    files = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.suffix != ".sqlite"}
    for path in files:
        path.unlink()
    assert evoframe("study", "--output", tmp_path)[0] == 0
    assert {path: path.read_bytes() for path in files} == files
    again = study(ours="mine", seeds=2)
    assert (again.compare()["against"].tolist(), len(again.runs)) == (["ea", "ea"], 8)
    with pytest.raises(ef.EvoframeError, match="'generations' needs a plan"):
        study(generations=5)
    with pytest.raises(ef.EvoframeError, match="holds no study"):
        study(output=tmp_path / "elsewhere")
    assert not (tmp_path / "elsewhere").exists()


def test_a_version_1_study_is_reported_without_its_plan(study, tmp_path):
    shutil.copy(FOLDER / "runs/study.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection, connection:
        (runs,) = connection.execute("SELECT sum(json_array_length(tasks)) FROM runs").fetchone()
        # What the release stored after the objective was edited: the same labels, under another key.
        connection.execute("INSERT INTO cases SELECT 'new', problem, algorithm, settings FROM cases LIMIT 1")
        others = "seed, evaluations, generations, seconds, tasks, curve, versions, solutions"
        connection.execute(
            f"INSERT INTO runs SELECT 'new', {others} FROM runs JOIN cases USING (key) WHERE cases.rowid = 1"
        )
    finished = study()
    assert len(finished.runs) == runs + 4
    assert finished.runs["problem"].unique().tolist() == ["mine", "monk1", "mine (2)"]
    tables = {table.name: table.rows for table in finished.tables}
    assert ["crossover.scale", "0.5"] in [row[:2] for row in tables["settings"]]
    assert ["mine", "hill", "value"] in [row[:3] for row in tables["result"]]
    assert "test-accuracy" in tables


@given(st.integers(1, 30), st.integers(1, 130), st.integers(1, 80))
def test_parts_of_a_table_hold_every_cell_once(columns, rows, length):
    body = [
        [f"row {row}", *(f"{row}:{column}:".ljust(length, "x") for column in range(columns))] for row in range(rows)
    ]
    pages = Table("t", "T", "", [["task", *map(str, range(columns))], *body]).pages()
    cells = [
        (row[0], name, cell)
        for page in pages
        for row in page.rows[1:]
        for name, cell in zip(page.rows[0][1:], row[1:], strict=True)
    ]
    assert sorted(cells) == sorted((row[0], str(column), row[1 + column]) for row in body for column in range(columns))
    assert len({page.name for page in pages}) == len(pages)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowded")
    algorithms = [{"name": "mfea", "label": "A Method With a Long Name", "sweep": {"rmp": np.arange(26) / 25}}, "ea"]
    store_runs(folder, algorithms=algorithms, problems=[{"name": "generated", "count": 50, "dimension": 2}], seeds=9)
    return folder


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_27_algorithms_on_50_tasks_fit_a4_pages_one_table_at_a_time(crowded):
    with open_store(crowded) as store:
        tables = results.tabulate(store.manifest(), collect_runs(store.manifest(), store), [])
    tables.append(Table("long", "Long", "", [["W" * 70, "b", "c"], *[["word " * 30, "m" * 99, "数" * 9]] * 20]))
    inputs = ""
    for page in (page for table in tables for page in table.pages()):
        (crowded / f"{page.name}.tex").write_text(latex.to_float(page), encoding="utf-8")
        inputs += rf"\input{{{page.name}}}\clearpage"
    preamble = r"\documentclass[12pt]{article}\usepackage[a4paper,margin=2.5cm]{geometry}\usepackage{booktabs}"
    (crowded / "paper.tex").write_text(rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=crowded, capture_output=True)
    assert (done.returncode, re.findall(rb"Overfull.*|Float too large.*", done.stdout)) == (0, [])


def test_every_task_is_drawn_in_figures_that_fit_a_column(crowded):
    ranking, *sheets = figures_of(crowded)
    for kind in "curves", "boxes", "sweep":
        assert len({panel.title for sheet in sheets for panel in sheet.panels if panel.kind == kind} - {""}) == 50
    assert (ranking.name, sheets[0].name) == ("critical-difference", "mean-rank")
    assert [series.y[-1] for series in sheets[0].panels[0].series] == pytest.approx(ranking.ranks)

    for sheet in {sheet.panels[0].kind: sheet for sheet in sheets[::-1]}.values():
        with paper.journal_style():
            figure = paper.draw(sheet)
            renderer = FigureCanvasAgg(figure).get_renderer()
            boxes = [artist.get_tightbbox(renderer) for artist in (*figure.legends, *figure.axes)]
        assert (figure.get_size_inches() * 25.4 <= (88.01, 235)).all()
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        assert all(axes.get_xlabel() and (axes.get_ylabel() or sheet.has_boxes) for axes in figure.axes)
    pdf, _ = paper.render(ranking)
    assert (b"/Type3" in pdf, b"/FontFile2" in pdf) == (False, True)

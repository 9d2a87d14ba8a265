"""Kills, full disks, damaged files, senseless settings and crowded processes lose nothing and mislead nobody."""

import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evoframe as ef
from helpers import assert_same_run, python
from stored import CHECKPOINTS, FOLDER, STUDY, table

resource = pytest.importorskip("resource")

OPENERS = {
    "mfea-uda-1.ckpt": lambda path: ef.Search(**CHECKPOINTS["mfea-uda"], checkpoint=path).result().rows(),
    "classifier-1.evoframe": lambda path: ef.load_model(path).predict_proba(table()[0]).tolist(),
    "study-1/study.sqlite": lambda path: ef.study(**STUDY, output=path.parent).runs.to_dict(),
}
ARCHIVES = list(OPENERS)[:2]


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "stored")


@contextmanager
def disk_full_after(size):
    """Python ignores SIGXFSZ, so a longer write fails as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_full_disk_leaves_the_old_checkpoint_and_model(stored):
    model, search = (
        ef.load_model(stored / ARCHIVES[1]),
        ef.Search(**CHECKPOINTS["mfea-uda"], checkpoint=stored / ARCHIVES[0]),
    )
    before = contents(stored)
    for save in search.save, lambda: model.save(stored / ARCHIVES[1]):
        with disk_full_after(1000), pytest.raises(ef.EvoframeError, match="Cannot write"):
            save()
    assert contents(stored) == before


def test_a_run_whose_disk_fills_up_still_returns_its_result(tmp_path):
    class Filler:
        @ef.hookimpl
        def run_started(self):
            self.full = disk_full_after(100)
            self.full.__enter__()

    run, filler = CHECKPOINTS["mfea-uda"], Filler()
    whole = ef.run(**run)
    try:
        with pytest.warns(ef.EvoframeWarning, match=r"Cannot write.*goes on"):
            result = ef.run(**run, checkpoint=tmp_path / "run", observers=[filler])
    finally:
        filler.full.__exit__(None, None, None)
    assert_same_run(result, whole)
    assert_same_run(ef.run(**run, checkpoint=tmp_path / "run"), whole)


def test_a_study_survives_a_full_disk(stored, tmp_path):
    plan = STUDY | {"seeds": 40}
    expected = ef.study(**plan, output=tmp_path / "fresh").runs
    with (
        disk_full_after((FOLDER / "study-1/study.sqlite").stat().st_size + 9000),
        pytest.raises(ef.EvoframeError, match=r"study\.sqlite"),
    ):
        ef.study(**plan, output=stored / "study-1")
    runs = ef.study(**plan, output=stored / "study-1").runs
    assert len(runs) == len(expected)
    assert runs.query("seed > 1").cost.tolist() == expected.query("seed > 1").cost.tolist()


SAVING_FOREVER = """
import sys, evoframe as ef
from stored import CHECKPOINTS
model, search = ef.load_model(sys.argv[2]), ef.Search(**CHECKPOINTS["mfea-uda"], checkpoint=sys.argv[1])
print(flush=True)
while True:
    model.save(sys.argv[2]), search.save()
"""


def test_a_kill_at_any_moment_of_saving_leaves_whole_files(stored):
    paths = [stored / name for name in ARCHIVES]
    expected = [OPENERS[path.name](path) for path in paths]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, "-c", SAVING_FOREVER, *paths], stdout=subprocess.PIPE, env=environment
    ) as saver:
        assert saver.stdout.readline()
        try:
            for pause in np.random.default_rng(0).uniform(
                0, 0.01, 25
            ):  # A stopped process leaves what a killed one would.
                saver.send_signal(signal.SIGCONT)
                time.sleep(pause)
                saver.send_signal(signal.SIGSTOP)
                assert [OPENERS[path.name](path) for path in paths] == expected
        finally:
            saver.kill()
    assert [OPENERS[path.name](path) for path in paths] == expected


@pytest.mark.parametrize("name", ARCHIVES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(0, 255))
def test_a_cut_or_a_flipped_byte_is_refused_or_harmless(name, stored, place, flip):
    data = bytearray((FOLDER / name).read_bytes())
    (path := stored / name).write_bytes(data)
    expected, at = OPENERS[name](path), int(place * len(data))
    data[at] ^= flip
    path.write_bytes(damaged := data if flip else data[:at])
    try:
        assert OPENERS[name](path) == expected
    except ef.EvoframeError:
        assert path.read_bytes() == damaged


@pytest.mark.parametrize("name", OPENERS)
@pytest.mark.parametrize("source", [*OPENERS, "half", "text"])
def test_a_foreign_or_truncated_file_is_refused_and_left_alone(name, source, stored):
    whole = (stored / name).read_bytes()
    if source == name:
        assert OPENERS[name](stored / name)
        return
    data = {"half": whole[: len(whole) // 2], "text": b"x,y\n1,2\n" * 99}.get(source) or (stored / source).read_bytes()
    (stored / name).write_bytes(data)
    with pytest.raises(ef.EvoframeError, match=Path(name).name):
        OPENERS[name](stored / name)
    assert (stored / name).read_bytes() == data


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})


@pytest.mark.parametrize("name", OPENERS)
def test_a_newer_version_asks_for_an_upgrade(name, stored):
    if name in ARCHIVES:
        rewrite(stored / name, lambda manifest: manifest.update(version=99))
    else:
        with closing(sqlite3.connect(stored / name)) as database:
            database.execute("PRAGMA user_version = 99")
    with pytest.raises(ef.EvoframeError, match="Upgrade evoframe"):
        OPENERS[name](stored / name)


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_that_lacks_any_one_thing_is_refused_or_harmless(name, stored):
    expected = OPENERS[name](stored / name)
    with np.load(FOLDER / name) as archive:
        keys = json.loads(archive["manifest"].tobytes())["contents"]
    for key in keys:
        shutil.copy(FOLDER / name, stored / name)
        rewrite(stored / name, lambda manifest, key=key: manifest["contents"].pop(key))
        with suppress(ef.EvoframeError):
            assert OPENERS[name](stored / name) == expected


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("trick", ["header", "compression", "repetition"])
def test_a_small_file_cannot_claim_a_huge_array(name, trick, stored):
    if trick == "repetition":
        rewrite(stored / name, lambda manifest: manifest.update(more=[{"$array": "array0"}] * 10_000))
    else:
        np.lib.format.write_array_header_1_0(
            header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        )
        with zipfile.ZipFile(stored / name, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("more.npy", header.getvalue() + bytes(10**7 * (trick == "compression")))
    with pytest.raises(ef.EvoframeError, match="damaged"):
        OPENERS[name](stored / name)


def test_every_senseless_setting_is_refused_or_harmless(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "EVOFRAME_DATA", os.environ.get("EVOFRAME_DATA", "no such folder, so that nothing is downloaded")
    )
    assert python(Path(__file__).parents[1] / "extremes.py").stdout == "done\n"


def shared_run(seed):
    """Large enough that helpers stand by and join."""
    tasks = ef.load_problem("parity9", hidden=[(9 + seed,), (4, 4)])
    return list(ef.run("mfea-uda", tasks, generations=150, seed=seed).history)


@pytest.mark.parametrize("way", ["threads", "fork", "spawn"])
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_runs_side_by_side_equal_runs_alone(way):
    alone = list(map(shared_run, range(4)))
    with ThreadPoolExecutor(4) if way == "threads" else ProcessPoolExecutor(2, get_context(way)) as pool:
        assert list(pool.map(shared_run, range(4), timeout=300)) == alone

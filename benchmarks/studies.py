"""`evoframe study` as a whole command. Name the parts to run: short, scaling, many, kills, report, bandit."""

import os
import random
import re
import runpy
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil

import evoframe as ef

ROOT = Path(__file__).resolve().parents[1]
PARITY = 'problems = ["parity8"]\nalgorithms = ["ea", "mfea-uda"]\nevaluations = 30000\n'
TINY = 'problems = ["parity3"]\nalgorithms = ["ea", "mfea"]\ngenerations = 5\n'


def start(plan, output, seeds, *options):
    Path("plan.toml").write_text(plan)
    command = [sys.executable, "-m", "evoframe", "study", "plan.toml", "-o", output, "--seeds", str(seeds), *options]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)


def finish(*arguments):
    """Seconds, and the main process's peak memory in MB."""
    began, process, peak = time.perf_counter(), start(*arguments), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss / 1e6)
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - began, peak


def saved(output):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{output}/study.sqlite?mode=rw", uri=True)) as store:
        return set(store.execute("SELECT key, seed FROM runs"))
    return set()


def short():
    print("60 runs:", ", ".join(f"{finish(PARITY, f'short{repeat}', 30)[0]:.1f} s" for repeat in range(3)))


def scaling():
    one, two = (finish(PARITY, f"jobs{jobs}", 200, "--jobs", jobs)[0] for jobs in "12")
    print(f"400 runs: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f}×")


def many():
    for seeds in 500, 5000:
        (seconds, peak), (again, _) = (finish(TINY, f"many{seeds}", seeds) for _ in range(2))
        print(f"{2 * seeds:,} short runs: {seconds:.1f} s and {peak:.0f} MB; with nothing left to run, {again:.1f} s")


def kills():
    from distributed import LocalCluster

    def numbers(output):
        return pd.read_csv(f"{output}/runs.csv", dtype=str).drop(columns="seconds")

    plan, seeds, moments = PARITY.replace("30000", "15000"), 150, random.Random(0)
    finish(plan, "unbroken", seeds)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        for output, options in ("local", []), ("dask", ["--scheduler", cluster.scheduler_address]):
            lost = 0
            for _ in range(20):
                earlier, process = saved(output), start(plan, output, seeds, *options)
                while saved(output) == earlier and process.poll() is None:
                    time.sleep(0.02)
                time.sleep(moments.uniform(0, 0.3))
                before = saved(output)
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                lost += len(before - saved(output))
            done = len(saved(output))
            finish(plan, output, seeds, *options)
            same = numbers(output).equals(numbers("unbroken"))
            print(f"{output}: 20 kills during the first {done} of {2 * seeds} runs, {lost} lost, same numbers: {same}")


def report():
    """Of 27 algorithms on 50 tasks with 30 seeds. The runs are made up."""
    algorithms = [{"name": "mfea", "label": f"method {number}", "rmp": number / 27} for number in range(27)]
    store_runs = runpy.run_path(ROOT / "tests/synthetic.py")["store_runs"]
    store_runs(Path("large"), algorithms=algorithms, problems=[{"name": "generated", "count": 50, "dimension": 5}])
    began, before = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(1) as in_this_process:
        ef.study(output="large", executor=in_this_process)
    print(
        f"The report: {time.perf_counter() - began:.1f} s in one process, {time.process_time() - before:.1f} s of CPU"
    )


def bandit():
    """The tutorial's, on five families of ten tasks."""
    Path("bandit.py").write_text(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)[1]
    )
    sources = {
        "uniform": "uniform",
        "success-driven": "success-driven",
        "bandit": runpy.run_path("bandit.py")["Bandit"],
    }
    families = [
        ef.load_problem("generated", count=10, dimension=10, relatedness=1, seed=seed) for seed in range(10, 15)
    ]
    study = ef.study(
        problems=[{"label": "five families", "tasks": [task for family in families for task in family]}],
        algorithms=[{"name": "mfea", "label": label, "source": source} for label, source in sources.items()],
        control="single-task",
        evaluations=5000,
        output="bandit",
    )
    print(study, ef.study(output="bandit", ours="bandit"), sep="\n")


PARTS = {"short": short, "scaling": scaling, "many": many, "kills": kills, "report": report, "bandit": bandit}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()

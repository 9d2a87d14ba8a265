"""Times the whole product, beside the fastest peer where there is one. Name the parts to run, or none for all."""

import os
import runpy
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import timing  # noqa: F401

# isort: split
import cases
import interfaces
import loop
import runs

# Each holds the peers back as it does evoframe.
ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
AVX2 = {
    "EVOFRAME_BENCHMARK_AVX2": "1",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def report(measure, chosen):
    factors = list(map(measure, chosen))
    print(f"geometric mean {geometric_mean(factors):.2f}×, least {min(factors):.2f}×")


def fitness(chosen=(*cases.EXTREMES, cases.PEAK, *cases.FUNCTIONS)):
    from fitness import measure

    report(measure, chosen)


def generation():
    from generation import measure

    report(measure, cases.EXTREMES)


def usual():
    from generation import measure

    usual_fitness()
    report(lambda case: measure(case, with_deap=True), cases.USUAL)


def usual_fitness():
    fitness(cases.USUAL)


def again(title, environment, *prefix, part="usual_fitness"):
    print(title, flush=True)
    with TemporaryDirectory() as cache:  # PyTorch would reuse code that it compiled for another instruction set.
        variables = os.environ | environment | {"TORCHINDUCTOR_CACHE_DIR": cache}
        subprocess.run([*prefix, sys.executable, __file__, part], env=variables, check=True)


def awkward():
    fitness(cases.AWKWARD)


def awkward_with_avx2():
    again("all held to AVX2", AVX2, part="awkward")


def startup():
    runpy.run_path(str(Path(__file__).with_name("startup.py")))


def mtes_kg():
    import multitask

    multitask.speed(["mtes-kg"])


def hardships():
    again("one thread", ONE_THREAD, "taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))
    again("AVX2", AVX2)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            again("beside a busy process", {})
        finally:
            hog.kill()


if __name__ == "__main__":
    ours = interfaces.algorithms, interfaces.trainers, interfaces.interfaces, interfaces.growth, loop.overhead
    parts = [*runs.PARTS, usual, fitness, awkward, awkward_with_avx2, generation, hardships, *ours, mtes_kg, startup]
    for part in [{each.__name__: each for each in [*parts, usual_fitness]}[name] for name in sys.argv[1:]] or parts:
        print(f"\n== {part.__name__}", flush=True)
        part()

"""However a search is driven, broken and resumed, it goes the way of an unbroken one, and loses no saved work."""

import copy
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import evoframe as ef
from evoframe.search.resume.checkpoint import Checkpoint
from helpers import assert_same_run

BUDGET = 90
BOX = {"lower": [-5] * 3, "upper": 5}
KINDS = {
    "plain": [BOX],
    "constrained": [BOX | {"constraints": True}],
    "noisy": [BOX | {"noisy": True}],
    "known starts": [BOX],
    "discrete": [BOX | {"integers": True}],
    "tiny": [{"space": ef.Bits(6)}],
    "tiny with integers": [{"lower": [0] * 2, "upper": 5, "integers": True}],
    "two tasks": [BOX, {"lower": [-3] * 2, "upper": 7}],
    "two tiny tasks": [{"space": ef.Permutation(3)}, {"space": ef.Permutation(4)}],
    "two unlike tasks": [BOX | {"noisy": True}, BOX | {"constraints": True}],
}


class Setup(NamedTuple):
    kind: str
    algorithm: str
    batch: bool


class Call(NamedTuple):
    task: int
    solution: tuple
    value: float
    constraint: float


class Rig:
    """Holds one process's objectives, which list what they have measured and can be made to fail."""

    def __init__(self, setup):
        self.setup, self.calls, self.fails_after = setup, [], None

    def objective(self, task):
        options = KINDS[self.setup.kind][task]

        def measure(x, rng=None):
            if len(self.calls) == self.fails_after:
                raise OSError("The rig broke down.")
            rows = np.atleast_2d(x)
            values = sum((column - 0.7 * at - 0.1) ** 2 for at, column in enumerate(rows.T))
            values = values + (rng.normal(size=len(rows)) if rng else 0)
            limits = 3 - rows[:, 0] if "constraints" in options else np.zeros(len(rows))
            self.calls += map(Call, [task] * len(rows), map(tuple, rows.tolist()), values.tolist(), limits.tolist())
            answer = (values, limits) if self.setup.batch else (values.item(), limits.item())
            return answer if "constraints" in options else answer[0]

        return measure

    def search(self, version=None, checkpoint=None):
        kind, algorithm, batch = self.setup
        tasks = [
            ef.Task(self.objective(at), **{"noisy": False} | options, batch=batch, version=version)
            for at, options in enumerate(KINDS[kind])
        ]
        start = [[[0.1, 0.3, 0.7], [5, -5, 1 / 3]]] if kind == "known starts" else None
        return ef.Search(algorithm, tasks, population=6, evaluations=BUDGET, start=start, seed=0, checkpoint=checkpoint)


@cache
def unbroken(setup):
    """Return each round's calls, the history before each round and after the last, and the result."""
    rig = Rig(setup)
    search, rounds, histories = rig.search(), [], [[]]
    while not search.done:
        rig.calls = []
        search.step()
        rounds.append(rig.calls)
        histories.append(copy.deepcopy(list(search.history)))
    return rounds, histories, search.result()


class Place(NamedTuple):
    """The whole model: how far along the unbroken run a search is."""

    round: int = 0
    finished: int = 0
    is_asked: bool = False


class SearchMachine(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.stack, self.search = kind, ExitStack(), None

    @initialize(
        algorithm=st.sampled_from(["ea", "mfea", "auto"]),
        batch=st.booleans(),
        version=st.sampled_from([None, "1"]),
        saves_always=st.booleans(),
        head_start=st.sampled_from([0, 0.85]),
    )
    def begin(self, algorithm, batch, version, saves_always, head_start):
        setup = Setup(self.kind, algorithm, batch)
        self.setup, self.version, self.saves_always = setup, version, False
        self.tasks = KINDS[setup.kind]
        self.rounds, self.histories, self.expected = unbroken(setup)
        self.path = Path(self.stack.enter_context(tempfile.TemporaryDirectory()), "run")
        # Otherwise the clock would decide what a kill loses.
        self.stack.enter_context(patch.object(Checkpoint, "is_due", lambda _: self.saves_always))
        self.stack.enter_context(patch("os.fsync"))  # No test here cuts the power.
        self.saved = Place()
        self.kill_and_resume()
        self.step(int(head_start * len(self.rounds)))  # Unseen solutions are given only late.
        self.save()
        self.saves_always = saves_always

    def teardown(self):
        with self.stack:
            if self.search:
                self.saves_always = False
                self.kill_and_resume()
                self.step(len(self.rounds))
                assert_same_run(self.search.result(), self.expected)

    def is_running(self):
        return self.place.round < len(self.rounds)

    def due(self, task):
        return [call for call in self.rounds[self.place.round] if call.task == task]

    def answers(self):
        told = []
        for task, options in enumerate(self.tasks):
            values, limits = np.reshape([call[2:] for call in self.due(task)], (-1, 2)).T
            told.append((values, limits) if "constraints" in options else values)
        return told

    def arrive(self, place, *, is_saved):
        self.place = place
        if is_saved or self.saves_always or not self.is_running():
            self.saved = place

    @precondition(is_running)
    @rule()
    def ask(self):
        asked = self.search.ask()
        for task, solutions in enumerate(asked):
            assert list(map(tuple, solutions.tolist())) == [call.solution for call in self.due(task)]
        self.arrive(self.place._replace(is_asked=True), is_saved=True)

    @precondition(is_running)
    @rule()
    def tell(self):
        if not self.place.is_asked:
            with pytest.raises(ef.EvoframeError, match="was not asked for"):
                self.search.tell(self.answers())
            self.ask()
        self.search.tell(self.answers())
        self.arrive(Place(self.place.round + 1), is_saved=True)

    @precondition(lambda self: self.is_running() and self.due(len(self.tasks) - 1))
    @rule(mistake=st.sampled_from(["a task too few", "a value too many", "text", "edited solutions"]))
    def tell_wrongly(self, mistake):
        """The mistake is in the last task, and the others' values must not be kept either."""
        self.ask()
        *others, last = self.answers()
        others, count = [np.full_like(values, -1e9) for values in others], len(self.due(len(others)))
        if mistake == "edited solutions":
            self.search.ask()[-1][0, 0] += 1
        wrong = {"a task too few": [], "a value too many": [np.zeros(count + 1)], "text": [["low"] * count]}
        with pytest.raises(ef.EvoframeError):
            self.search.tell(others + wrong.get(mistake, [last]))
        self.ask()

    @precondition(is_running)
    @rule(times=st.sampled_from([1, 3, 12]))
    def step(self, times):
        for _ in range(min(times, len(self.rounds) - self.place.round)):
            self.search.step()
            assert self.take_calls() == self.rounds[self.place.round][self.place.finished :]
            self.arrive(Place(self.place.round + 1), is_saved=False)

    @precondition(lambda self: self.is_running() and self.rounds[self.place.round])
    @rule(data=st.data())
    def fail(self, data):
        calls, first = self.rounds[self.place.round], self.place.finished
        at = data.draw(st.integers(first, len(calls) - 1))
        if self.setup.batch:  # A task's batch fails as a whole.
            at = [call.task for call in calls].index(calls[at].task)
        self.rig.fails_after = at - first
        with pytest.raises(ef.EvaluationError, match="broke down") as caught:
            self.search.step()
        self.rig.fails_after = None
        assert self.take_calls() == calls[first:at]
        assert tuple(np.atleast_2d(caught.value.solution)[0]) == calls[at].solution
        self.arrive(Place(self.place.round, at), is_saved=True)

    @rule()
    def save(self):
        self.search.save()
        self.saved = self.place

    @rule()
    def kill_and_resume(self):
        self.rig = Rig(self.setup)
        self.search = self.rig.search(self.version, self.path)
        self.place = self.saved
        checked = {call[:2] for call in self.take_calls()}
        assert checked <= {call[:2] for call in self.measured() if self.version is None}

    @precondition(lambda self: not self.is_running())
    @rule()
    def go_on_too_long(self):
        for method in self.search.ask, self.search.step:
            with pytest.raises(ef.EvoframeError, match="has stopped"):
                method()
        assert_same_run(self.search.result(), self.expected)

    def take_calls(self):
        calls, self.rig.calls = self.rig.calls, []
        return calls

    def measured(self):
        under_way = self.rounds[self.place.round][: self.place.finished] if self.is_running() else []
        return [call for calls in self.rounds[: self.place.round] for call in calls] + under_way

    @invariant()
    def it_is_where_the_unbroken_run_was(self):
        assert list(self.search.history) == self.histories[self.place.round]
        assert self.search.stopped == (None if self.is_running() else self.expected.stopped)
        assert not self.rig.calls

    @invariant()
    def the_result_is_what_was_measured(self):
        measured = self.measured()
        if not measured:
            with pytest.raises(ef.EvoframeError, match="no result"):
                self.search.result()
            return
        result = self.search.result()
        if self.place.round:
            assert result.evaluations * len(self.tasks) == len(measured) <= BUDGET * len(self.tasks)
        for task, best in enumerate(result.best):
            own = [(max(call.constraint, 0), call.value, call.solution) for call in measured if call.task == task]
            if not own:
                assert best.solution is None
            elif best.task.noisy:
                assert tuple(best.solution) in [solution for *_, solution in own]
            else:
                assert (best.violation, best.value, tuple(best.solution)) in own
                assert (best.violation, best.value) == min(own)[:2]
                if "tiny" in self.setup.kind or self.setup.kind == "discrete":
                    assert len(set(own)) == len(own)


@pytest.mark.parametrize("kind", KINDS)
def test_a_search_goes_the_way_of_an_unbroken_one_however_it_is_driven(kind):
    limits = settings(max_examples=settings.default.max_examples // 10, stateful_step_count=25)
    run_state_machine_as_test(lambda: SearchMachine(kind), settings=limits)

"""A dataclass comes back from an archive as it was, by its fields."""

import io
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoframe.storage import archives
from evoframe.storage.records import from_plain, restore, to_plain


class Pair(NamedTuple):
    low: int
    high: float


@dataclass(frozen=True, slots=True)
class Leaf:
    name: str
    pair: Pair | None = None


@dataclass
class Twin:
    name: str


@dataclass
class Tree:
    leaf: Leaf
    either: Leaf | Twin | None
    leaves: list[Leaf | None]
    nested: dict[str, list[Leaf | Twin]]
    maybe: list[Pair] | None
    plain: dict[str, int] | None
    count: int = 7
    later: list[float] = field(default_factory=list)


NAMES = st.sampled_from(["", "class", "name", "ü"])
PAIRS = st.builds(Pair, st.integers(), st.floats(allow_nan=False))
LEAVES = st.builds(Leaf, NAMES, st.none() | PAIRS)
EITHER = LEAVES | st.builds(Twin, NAMES)
TREES = st.builds(
    Tree,
    LEAVES,
    st.none() | EITHER,
    st.lists(st.none() | LEAVES, max_size=3),
    st.dictionaries(NAMES, st.lists(EITHER, max_size=2)),
    st.none() | st.lists(PAIRS, max_size=2),
    st.none() | st.dictionaries(NAMES, st.integers()),
    st.integers(),
)
TREE = Tree(Leaf("a"), Twin("b"), [], {}, None, None, 3, [1.5])


def through_a_file(record):
    archives.dump(file := io.BytesIO(), "test", 1, {"record": to_plain(record)})
    file.seek(0)
    return from_plain(type(record), archives.load(file, "test", 1)["record"])


@given(TREES)
def test_a_record_comes_back_with_its_classes(tree):
    for found in from_plain(Tree, to_plain(tree)), through_a_file(tree):
        assert found == tree
        assert repr(found.maybe) == repr(tree.maybe)  # A named tuple equals a plain one.


def test_arrays_keep_their_types_and_only_fields_are_saved():
    @dataclass
    class State:
        table: np.ndarray
        rows: list[np.ndarray]

    state = State(np.float32([[np.nan, -np.inf]]), [np.empty((0, 3), np.int8)])
    state.scratch = print
    found = through_a_file(state)
    assert vars(found).keys() == {"table", "rows"}
    np.testing.assert_array_equal(found.table, state.table, strict=True)
    np.testing.assert_array_equal(found.rows[0], state.rows[0], strict=True)


def test_a_field_that_was_not_saved_gets_its_default_and_one_without_is_an_error():
    saved = {name: value for name, value in to_plain(TREE).items() if name not in ("count", "later")} | {"gone": 1}
    one, other = restore(from_plain(Tree, to_plain(TREE)), saved), from_plain(Tree, saved)
    assert (one.count, one.later, one == other, one.later is other.later, hasattr(one, "gone")) == (
        7,
        [],
        True,
        False,
        False,
    )
    del saved["leaf"]
    with pytest.raises(KeyError, match="leaf"):
        from_plain(Tree, saved)


@pytest.mark.parametrize("name", ["Tree", "os.system"])
def test_a_file_can_name_no_class_that_the_annotation_does_not(name):
    with pytest.raises(KeyError, match=name):
        from_plain(Tree, to_plain(TREE) | {"either": {"class": name, "name": "b"}})

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dembench.core import CheckFailed, Recording
from dembench.core.attributes import attribute_levels
from dembench.curation.settings import SplitSettings
from dembench.curation.splits.placing import place


def person(name, label, **attributes):
    return Recording(name, name, name, label, None, content=name, attributes=attributes)


def cohort(sizes):
    return [
        person(f"{label}-{at}", label)
        for label, size in zip("abc", sizes, strict=False)
        for at in range(size)
    ]


def roles(rows, earlier=None, balance=(), **settings):
    return {row.id: row.split for row in place(rows, SplitSettings(**settings), earlier or {}, balance)[0]}


def record(rows):
    return place(rows, SplitSettings(), {}, ())[1]


@given(sizes=st.lists(st.integers(3, 60), min_size=2, max_size=3), seed=st.integers(0, 99))
def test_each_split_gets_its_share_of_each_class(sizes, seed):
    counts = Counter((key[0], role) for key, role in roles(cohort(sizes), seed=seed).items())
    for label, size in zip("abc", sizes, strict=False):
        assert sum(counts[label, role] for role in ("train", "validation", "test")) == size
        assert counts[label, "train"] >= 1
        assert abs(counts[label, "test"] - 0.2 * size) <= 0.5
        assert abs(counts[label, "validation"] - 0.2 * size) <= 0.5


@given(
    rows=st.permutations(
        [replace(row, attributes={"site": str(at % 3)}) for at, row in enumerate(cohort([9, 7]))]
    )
)
def test_row_order_changes_nothing(rows):
    assert roles(rows, balance=["site"]) == roles(sorted(rows, key=lambda row: row.id), balance=["site"])


def test_the_seed_changes_the_split():
    assert roles(cohort([20, 20])) != roles(cohort([20, 20]), seed=1)


def test_a_tiny_class_is_trained_on_first_and_tested_second():
    found = sorted((key[0], role) for key, role in roles(cohort([1, 2])).items())
    assert found == [("a", "train"), ("b", "test"), ("b", "train")]


@pytest.mark.parametrize("seed", range(5))
def test_chosen_attributes_are_shared_out_within_each_class(seed):
    random = np.random.default_rng(seed)
    rows = [
        person(
            f"p{at}",
            "ab"[at % 2],
            sex=random.choice(["f", "m"], p=[0.7, 0.3]),
            age=str(random.integers(55, 95)),
        )
        for at in range(200)
    ]
    found = roles(rows, balance=["sex", "age"], seed=seed)
    for name in ("sex", "age"):
        cells = list(zip(attribute_levels([row.attributes[name] for row in rows]), rows, strict=True))
        tested = Counter((level, row.label) for level, row in cells if found[row.id] == "test")
        for cell, count in Counter((level, row.label) for level, row in cells).items():
            assert abs(tested[cell] - 0.2 * count) <= 1


def test_a_huge_group_goes_to_training():
    rows = [*cohort([10, 10]), *(replace(person("a-0", "a"), id=f"more-{at}") for at in range(30))]
    assert {roles(rows, seed=seed)["a-0"] for seed in range(10)} == {"train"}


@given(st.lists(st.sets(st.integers(0, 39), min_size=1), min_size=2, max_size=4))
def test_no_later_version_moves_anyone_also_after_an_absence(versions):
    everyone, earlier, first = cohort([25, 15]), {}, {}
    for seed, present in enumerate(versions):
        rows, earlier = place([everyone[at] for at in present], SplitSettings(seed=seed), earlier, ())
        assert all(first.setdefault(row.id, row.split) == row.split is not None for row in rows)


def test_newcomers_restore_the_shares_and_renaming_moves_no_one():
    before = roles(cohort([10, 10]))
    renamed = [replace(row, subject=f"new {row.id}", group=f"new {row.id}") for row in cohort([30, 20])]
    after = roles(renamed, record(cohort([10, 10])))
    assert before.items() <= after.items()
    assert Counter(after.values()) == {"train": 30, "validation": 10, "test": 10}


def test_a_new_tie_across_splits_excludes_the_held_out_side_until_it_is_undone():
    rows, before = cohort([10, 10]), roles(cohort([10, 10]))
    trained, tested = (next(key for key in before if before[key] == role) for role in ("train", "test"))
    tied = [replace(row, group=trained) if row.id == tested else row for row in rows]
    after, earlier = place(tied, SplitSettings(), record(rows), ())
    assert {row.id: row.split for row in after} == before | {tested: None}
    assert [row.excluded for row in after if row.excluded] == [("split_conflict",)]
    assert roles(rows, earlier) == before


def test_a_supplied_split_may_not_move_anyone():
    rows = cohort([5, 5])
    supplied = [
        replace(row, split="test" if role == "train" else "train")
        for row, role in zip(rows, roles(rows).values(), strict=True)
    ]
    with pytest.raises(CheckFailed, match=r"would move a-.*split\.fresh"):
        roles(supplied, record(rows))


def test_numbers_fall_into_bands_and_spellings_merge():
    assert attribute_levels([*"123456789", "", "N/A"]) == [
        *["1 to 3"] * 3,
        *["4 to 6"] * 3,
        *["7 to 9"] * 3,
        *["missing"] * 2,
    ]
    assert set(attribute_levels([*"0" * 50, *"123456789"])) == {"0", "1 to 9"}
    assert attribute_levels(["F", "f", "f", "m", "0"]) == ["f", "f", "f", "m", "0"]

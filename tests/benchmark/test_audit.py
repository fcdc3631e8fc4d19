import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dembench.benchmark import audit, run
from dembench.benchmark.auditing.auditor import _auroc
from dembench.core import InputError, Recording, Release
from dembench.core.release import Manifest, write_release
from dembench.core.task import Assignment, Task
from dembench.curation import publish, verify, withdraw


def made_up(root, seed, subjects=60, plant=lambda label, random: {}):
    """A release of facts alone. Each subject's three clips share a camera."""
    random, rows = np.random.default_rng(seed), []
    for at in range(subjects):
        label, height = "ab"[at % 2], random.choice([360, 720, 1080])
        facts = {
            "height": height,
            "width": height * 4 / 3,
            "fps": random.choice([25, 30]),
            "brightness": random.normal(120, 20),
        }
        facts |= {
            "Site": f"s{random.integers(4)}",
            "age": str(random.integers(60, 90)),
            "name": f"n{at}",
        } | plant(label, random)
        told = {name: value for name, value in facts.items() if isinstance(value, str)}
        for clip in range(3):
            measured = {name: float(facts[name]) for name in facts.keys() - told.keys()} | {
                "seconds": random.uniform(10, 60)
            }
            split = "test" if at % 6 < 2 else "train"
            rows.append(
                Recording(
                    f"r{at}-{clip}", f"p{at}", f"p{at}", label, split, attributes=told, measured=measured
                )
            )
    task = Task(
        "holdout",
        ("a", "b"),
        {"a": "a", "b": "b"},
        tuple(Assignment(0, 0, row.id, row.split) for row in rows),
    )
    return write_release(
        root,
        Manifest("made up", True, ("holdout",), {}, {}, {}),
        rows,
        [task],
        [],
        {"README.md": b"# Card\n"},
    )


@pytest.mark.parametrize(
    ("name", "plant"),
    [
        (
            "frame rate",
            lambda label, random: {"fps": 15 if (label == "a") == (random.random() < 0.9) else 30},
        ),
        (
            "lighting",
            lambda label, random: {
                "brightness": random.normal(120 if label == "a" else random.choice([60, 180]), 10)
            },
        ),
        ("site", lambda label, random: {"Site": str(2 * random.integers(3) + (label == "a"))}),
        ("age", lambda label, random: {"age": f"{random.normal(68 if label == 'a' else 80, 5):.0f}"}),
        ("mmse", lambda label, random: {"MMSE": "" if label == "a" else "20"}),
    ],
)
def test_a_planted_confound_is_named_and_nothing_else(tmp_path, name, plant):
    found = audit(made_up(tmp_path, 0, plant=plant))
    assert [each.name for each in found.findings if each.predicts and not each.name.startswith("all ")] == [
        name
    ]
    assert f"without looking at the person, from {name} (AUROC" in (tmp_path / "README.md").read_text()


def test_the_areas_of_shuffled_labels_match_scikit_learn_with_ties_and_negative_scores():
    random = np.random.default_rng(0)
    scores = np.column_stack([random.normal(0, 1, 50).round(decimals) for decimals in (0, 1, 9)] + [[0] * 50])
    positive = random.random(scores.shape) < 0.3
    assert _auroc(scores, positive) == pytest.approx(
        list(map(roc_auc_score, positive.T, scores.T, strict=True))
    )


def test_clean_cohorts_raise_no_alarm(tmp_path):
    assert sum(audit(made_up(tmp_path, seed, 30), card=False).confounded for seed in range(6)) == 0
    with pytest.raises(InputError, match="only 4 groups"):
        audit(made_up(tmp_path, 0, 8))


def test_a_report_shows_the_shortcut_beside_the_model(tmp_path):
    release = made_up(tmp_path / "release", 0, plant=lambda label, _: {"fps": 15 if label == "a" else 30})
    report = run(release, "chance", tmp_path / "run").report
    assert report.references["shortcut"].metrics["auroc"].value == 1
    assert report.references["shortcut"].p_permutation < 0.01
    assert "how the clips were filmed gives an AUROC of 1.000" in report.to_html()


def test_the_verdict_stays_on_the_card_for_as_long_as_the_rows_do(release, tmp_path):
    root = shutil.copytree(release.root, tmp_path / "copy")
    verdict = audit(root).verdict
    assert Release.open(root).manifest == replace(
        release.manifest, audit=verdict, checksums=Release.open(root).manifest.checksums
    )
    assert verify(root).ok
    for withheld in (False, True):
        copy = publish(root, dry_run=True, allow_unchecked_faces=True, withhold_test_labels=withheld).folder
        assert (verdict[:30] in (copy / "README.md").read_text()) is not withheld
    withdraw(root, "s001")
    assert "None has been run" in (root / "README.md").read_text()

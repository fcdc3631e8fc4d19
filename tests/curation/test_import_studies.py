"""PROMPT and I-CARE, and what every imported release can do."""

import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest

from dembench.baselines import Chance
from dembench.benchmark import audit, run
from dembench.core import CheckFailed, InputError, Release
from dembench.core.cache import cached
from dembench.curation import import_cohort, publish, relocate, verify, withdraw


def put(path, content="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def interviews(root, people=24, first=0):
    """Dementia is rarer and visits more often, and was filmed in a darker room."""
    lines = ["Subject,Diagnosis,Age,MMSE"]
    for number in range(first, people):
        ill = number % 3 == 0
        lines.append(f"{number},{'Dementia' if ill else 'HC'},{70 + number % 7},{20 if ill else 29}")
        for visit in range(1 + number % 5 % (4 if ill else 3)):
            folder = root / "frames" / f"{number:03}" / f"v{visit}" / "talk"
            folder.mkdir(parents=True, exist_ok=True)
            for frame in (9, 10, 11):
                cv2.imwrite(
                    folder / f"{frame}.jpg", np.full((16, 16, 3), 120 - 60 * ill + number + frame, np.uint8)
                )
    put(root / "subjects.csv", "\n".join(lines))
    return root


@pytest.fixture
def prompt(tmp_path):
    return import_cohort("prompt", interviews(tmp_path / "data"), tmp_path / "release")


def test_the_test_set_is_balanced_in_people_and_recordings(tmp_path):
    root = interviews(tmp_path / "data", 60)
    for seed in range(4):
        release = import_cohort("prompt", root, tmp_path / f"r{seed}", settings={"split.seed": seed})
        tested = [row for row in release.recordings if row.split == "test"]
        assert Counter(label for label, _ in {(row.label, row.subject) for row in tested}) == {
            "dementia": 6,
            "control": 6,
        }
        assert np.ptp(list(Counter(row.label for row in tested).values())) <= 1
    folds = release.task("loso").folds()
    assert sorted(key for fold in folds for key in fold["test"]) == sorted(release.kept)
    assert all(len({release.kept[key].subject for key in fold["test"]}) == 1 for fold in folds)


def test_mood_disorders_never_become_controls(tmp_path):
    for subject in "abcde":
        put(tmp_path / f"video/{subject}/1/talk.mp4")
    put(tmp_path / "subjects.csv", "subject,group\na,Depression\nb,bipolar\nc,control\nd,0\nf,control")
    put(tmp_path / "visits.csv", "subject,visit,diagnosis\na,1,healthy\nc,1,")
    put(tmp_path / "video/c/notes.txt")
    release = import_cohort("prompt", tmp_path, tmp_path / "release")
    assert {row.subject: row.excluded for row in release.recordings} == {
        **dict.fromkeys("abd", ("other_diagnosis",)),
        "c": (),
        "e": ("no_label",),
    }
    assert release.manifest.origin.unmatched == {
        "fits no path pattern": ["video/c/notes.txt"],
        "is in a table and has no files": ["f"],
    }
    with pytest.raises(InputError, match="not controls"):
        import_cohort("prompt", tmp_path, tmp_path / "release", settings={"labels.control": "HC,depression"})


def test_a_visits_diagnosis_is_never_replaced_by_the_subjects(tmp_path):
    for visit in ("a/1", "b/1", "c/V2"):
        put(tmp_path / f"video/{visit}/talk.mp4")
    put(tmp_path / "subjects.csv", "subject,Dx\na,control\nb,control\nc,control")
    put(tmp_path / "visits.csv", "subject,visit,diagnosis\na,1,depression\nb,1,dementia\nc,2,dementia")
    release = import_cohort("prompt", tmp_path, tmp_path / "release", settings={"columns.label": "Dx"})
    assert [row.excluded or row.label for row in release.recordings] == [
        ("other_diagnosis",),
        "dementia",
        ("no_label",),
    ]


def test_another_labs_layout_with_real_openface_files(tmp_path, shared):
    for name, source in (("K1_2019", "opendbm_subj01.openface"), ("k2_2020", "pyfeat_openface1")):
        put(tmp_path / "out" / f"{name}.CSV", (shared / "features/openface" / f"{source}.csv").read_text())
    put(tmp_path / "out/K3_2020.csv", "not,openface")
    put(tmp_path / "Probanden.csv", "Unsere Liste\n\nNr;Gruppe;subject\nk1;a;maths\nK2;b;art\n")
    settings = {
        "paths": {"subjects": "Probanden.csv", "openface": "out/{subject}_{visit}.csv"},
        "columns": {"subject": "Nr", "label": "Gruppe"},
    }
    release = import_cohort("prompt", tmp_path, tmp_path / "release", settings=settings)
    rows = {row.id: row for row in release.recordings}
    assert {key: row.label for key, row in rows.items()} == {"K1-2019": "a", "k2-2020": "b", "K3-2020": ""}
    assert release.case(rows["k2-2020"]).stream("action_units").values.shape[1] == 17
    assert release.manifest.origin.unmatched == {"is not OpenFace's output for a video": ["out/K3_2020.csv"]}


def test_a_wrong_pattern_names_a_file_and_writes_nothing(tmp_path):
    root = interviews(tmp_path / "data", 3)
    with pytest.raises(InputError, match=r"frames/000/v0/talk/10.jpg fits no path pattern"):
        import_cohort("prompt", root, tmp_path / "release", settings={"paths.frames": "jpg/{subject}"})
    with pytest.raises(InputError, match=r"holds \{person\}"):
        import_cohort("prompt", root, tmp_path / "release", settings={"paths.frames": "{person}"})
    assert not (tmp_path / "release").exists()


def test_audit_sees_the_lighting_and_not_the_test_scores(prompt):
    found = {finding.name: finding.predicts for finding in audit(prompt).findings}
    assert found["lighting"]
    assert not found["age"]
    assert "mmse" not in found
    assert verify(prompt.root).ok


def test_publish_refuses_imported_rows(prompt):
    with pytest.raises(CheckFailed, match="restricted"):
        publish(prompt.root, dry_run=True, allow_unchecked_faces=True)


def test_moving_the_data_takes_one_setting(prompt, tmp_path):
    row = next(iter(prompt.kept.values()))
    (tmp_path / "data").rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="dembench relocate"):
        run(prompt.root, "chance", tmp_path / "run")
    with pytest.raises(InputError, match="lacks frames/"):
        relocate(prompt.root, tmp_path)
    moved = relocate(prompt.root, tmp_path / "elsewhere")
    assert len(moved.case(row).stream("video")) == 3
    (tmp_path / "both").mkdir()
    for name in ("elsewhere", "release"):
        shutil.move(tmp_path / name, tmp_path / "both")
    assert verify(tmp_path / "both/release").ok


def test_verify_notices_a_lost_frame_and_an_edited_table(prompt):
    (prompt.data / "frames/001/v0/talk/9.jpg").unlink()
    put(prompt.data / "subjects.csv", "subject,diagnosis")
    assert "subjects.csv, frames/001/v0/talk is missing or has changed" in verify(prompt).problems[0]


def test_a_new_import_moves_no_one_and_keeps_the_withdrawn_out(prompt, tmp_path):
    files = {}
    for key in ("003-v0-talk", "004-v0-talk"):
        files[key] = prompt.case(prompt.kept[key]).cache_file("mine", ["video"], 1)
        cached(files[key], lambda: {"a": np.ones(1)})
    withdraw(prompt.root, "003")
    assert [path.exists() for path in files.values()] == [False, True]
    interviews(prompt.data, 40)
    put(prompt.data / "frames/003/stray.txt")
    for number in (3, 5):  # as a spreadsheet would spell them
        (prompt.data / f"frames/00{number}").rename(prompt.data / f"frames/{number}")
    again = import_cohort("prompt", prompt.data, prompt.root)
    splits = {int(row.subject): row.split for row in again.recordings}
    assert splits.keys() == set(range(40)) - {3}
    assert all(splits[int(row.subject)] == row.split for row in prompt.recordings if row.subject != "003")
    assert "not shown" in again.manifest.origin.unmatched["fits no path pattern"][0]
    shutil.rmtree(prompt.data / "frames/3")
    last = import_cohort("prompt", prompt.data, prompt.root)
    assert "not shown" in last.manifest.origin.unmatched["is in a table and has no files"][0]
    assert last.manifest.withdrawn == again.manifest.withdrawn > 0


@pytest.fixture
def sessions(tmp_path, shared):
    lines = ["participant,session,activation,start,rating_time,rating"]
    for person in range(6):
        for session in range(3):
            folder = tmp_path / f"data/p{person}/s{session}"
            folder.mkdir(parents=True)
            (folder / "openface.csv").symlink_to(shared / "features/openface/opendbm_subj01.openface.csv")
            lines += [
                f"P{person},s{session},1,0,0:04,Positive",
                f"p{person},s{session},2,4,5.2,{('neutral', 'negative', '')[session]}",
            ]
    put(tmp_path / "data/activations.csv", "\n".join(lines))
    put(
        tmp_path / "data/engagement.csv",
        "participant,session,activation,rater,verbal,visual\np0,s0,1,A,2,\np0,s0,1,B,1,3\np9,s0,1,A,1,1",
    )
    return tmp_path / "data"


def test_an_activation_is_the_stretch_before_its_rating(sessions, tmp_path):
    release = import_cohort("icare", sessions, tmp_path / "release", settings={"window_seconds": 3})
    for key, (start, end) in {"p0-s0-1": (1, 4), "p0-s0-2": (4, 5.2)}.items():
        times = release.case(release.kept[key]).stream("action_units").coordinates
        assert start <= times[0] < start + 0.1
        assert end - 0.1 < times[-1] < end
    assert release.kept["p0-s0-1"].coding == {"verbal": {"A": 2, "B": 1}, "visual": {"B": 3}}
    assert Counter(code for row in release.recordings for code in row.excluded) == {"no_label": 6}
    assert list(release.manifest.origin.unmatched.values()) == [["p9-s0-1"]]


def test_people_are_held_out_by_default_and_the_papers_folds_say_that_they_are_not(sessions, tmp_path):
    release = import_cohort("icare", sessions, tmp_path / "release")
    assert release.task().label_map == {"neutral": "other", "negative": "other", "positive": "positive"}
    assert len(release.task("liking-by-session").folds()) == 10
    assert verify(release).ok
    for task, shared_people in ((None, False), ("liking-by-session", True)):
        report = run(release, "chance", tmp_path / "run", task=task, jobs=1).report
        assert ("both sides" in " ".join(report.summary)) == shared_people

    path = release.root / "tasks/liking-by-session.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"held_out": "group"}))
    with pytest.raises(CheckFailed, match="both sides"):
        run(Release.open(release.root), "chance", tmp_path / "run", task="liking-by-session")


def test_numbered_ratings_must_be_explained(sessions, tmp_path):
    table = sessions / "activations.csv"
    table.write_text(
        table.read_text().replace("Positive", "1").replace("neutral", "2").replace("negative", "3")
    )
    with pytest.raises(InputError, match=r"line 2 \('1'\).*labels.positive"):
        import_cohort("icare", sessions, tmp_path / "release")
    labels = {"labels": {"positive": "1", "neutral": "2", "negative": "3"}}
    assert (
        import_cohort("icare", sessions, tmp_path / "release", settings=labels).kept["p0-s1-2"].label
        == "negative"
    )
    table.write_text(table.read_text().replace("5.2,3", "5.2,-1"))  # a code for missing, on this scale
    with pytest.raises(InputError, match="'-1'"):
        import_cohort("icare", sessions, tmp_path / "release", settings=labels)


def test_every_fold_is_told_of_the_same_streams(sessions, tmp_path):
    told = []

    class Listener(Chance):
        def fit(self, train, validation):
            told.append(train.stream_sets)
            super().fit(train, validation)

    put(sessions / "p0/s0/audio.wav")
    run(import_cohort("icare", sessions, tmp_path / "release"), Listener, tmp_path / "run", jobs=1)
    assert [sum("audio" in streams for streams in each) for each in told] == [2] * 6

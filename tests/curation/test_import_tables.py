"""BIDS and plain tables."""

import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dembench.benchmark import run, score
from dembench.core import CheckFailed, InputError, Recording
from dembench.core.stream import StreamFile
from dembench.curation import import_cohort, verify, withdraw
from dembench.curation.releasing.updating import update_release
from dembench.curation.splits.folding import k_folds

PAQUID = {"columns.subject": "ID", "columns.label": "dem"}


def put(path, content="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def test_paquid_through_import_run_and_score_matches_plain_scikit_learn(shared, tmp_path):
    release = import_cohort("table", shared / "stats/paquid.csv", tmp_path / "release", settings=PAQUID)
    columns = ["MMSE", "BVRT", "IST", "HIER", "CESD", "CEP"]  # not agedem, which gives the outcome away
    assert list(release.recordings[0].streams["features"].channels) == columns
    done = run(release, "sklearn.linear_model:LogisticRegression", tmp_path / "run", jobs=1)
    report = score(done.predictions, release, 200, by=["male", "CEP"], jobs=1)
    assert set(report.fairness) == {"male", "CEP", "male & CEP"}
    assert report.subjects == 100

    table = pd.read_csv(shared / "stats/paquid.csv")
    split = table["ID"].map({int(row.subject): row.split for row in release.recordings})
    train, test = table[split == "train"], table[split == "test"]
    median = train[columns].median()
    filled = train[columns].fillna(median)
    mean, deviation = filled.mean(), filled.std(ddof=0)
    model = LogisticRegression().fit((filled - mean) / deviation, train["dem"])
    expected = roc_auc_score(
        test["dem"], model.decision_function((test[columns].fillna(median) - mean) / deviation)
    )
    assert report.metrics["auroc"].value == pytest.approx(expected, abs=1e-4)


def test_a_table_never_guesses_who_the_people_are(shared, tmp_path):
    with pytest.raises(InputError, match=r"columns\.subject=ID"):
        import_cohort("table", shared / "stats/paquid.csv", tmp_path / "release")


def test_paths_families_and_gaps(shared, tmp_path):
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(shared / "clips/pyfeat_single_face.mp4", put(tmp_path / "data/clips" / name))
    table = put(
        tmp_path / "data/cohort.csv",
        "person;class;file;family;score\n"
        "1;a;clips\\a.mp4;;1,5\n2;A;clips/a.mp4;;\n3;b;clips/b.mp4;x;2\n4;b;;x;3\n"
        "5;b;clips/gone.mp4;;4\n6;n/a;;;5\n7;b;;;NA\n",
    )
    release = import_cohort("table", table, tmp_path / "release", settings={"columns.group": "family"})
    assert [(row.group, row.label, *row.excluded) for row in release.recordings] == [
        *[("1", "a")] * 2,
        *[("3", "b")] * 2,
        ("5", "b", "no_files"),
        ("6", "", "no_label"),
        ("7", "b", "no_data"),
    ]
    case = release.case(release.kept["1-1"])
    assert case.stream("features").values.tolist() == [[1.5]]
    assert case.stream("video").values.shape[-1] == 3


def test_one_person_under_two_spellings_and_columns_that_restate_the_label(tmp_path):
    names = ["P001", "P1", "OAS1_0001_MR1", "OAS1_0001_MR2", "ann", "bob"]
    rows = [f"{name},{at % 2},{'x' * (at > 3)},1,1,1,12,3" for at, name in enumerate(names)]
    table = put(tmp_path / "t.csv", "\n".join(["subject,label,family,CDR,DXCHANGE,RID,Educ,nWBV", *rows]))
    settings = {"columns.group": "family"}
    release = import_cohort("table", table, tmp_path / "release", settings=settings)
    assert Counter(row.group for row in release.recordings) == {"P001": 2, "OAS1_0001": 2, "ann": 2}
    assert release.recordings[0].streams["features"].channels == ("nWBV",)
    withdraw(release.root, "ann")
    import_cohort("table", table, release.root, settings=settings)
    assert "ann" not in (release.root / "recordings.jsonl").read_text().replace("channels", "")


def test_a_supplied_split_is_kept_and_checked(tmp_path):
    rows = [f"s{n},{n % 2},{'test' if n > 7 else 'train'},{n}" for n in range(12)]
    table = put(tmp_path / "t.csv", "\n".join(["subject,label,split,x", *rows]))
    release = import_cohort("table", table, tmp_path / "release")
    assert release.manifest.tasks == ("holdout",)
    assert {row.subject for row in release.recordings if row.split == "test"} == {"s8", "s9", "s10", "s11"}
    put(table, "\n".join(["subject,label,split,x", *rows, "S0,0,test,1"]))
    with pytest.raises(CheckFailed, match="both sides"):
        import_cohort("table", table, tmp_path / "other")
    put(table, "\n".join(["subject,label,split,x", *rows, "s0,0,train,1O"]))
    with pytest.raises(InputError, match=r"x is not a finite number on line 14 \('1O'\)"):
        import_cohort("table", table, tmp_path / "other")


@pytest.mark.parametrize("odd", ["1,234", "(2)", "2-", "1 23", "1_0", "#DIV/0!"])
def test_an_odd_number_is_reported_and_does_not_cost_its_column(tmp_path, odd):
    table = put(tmp_path / "t.csv", f"subject;label;x;y;seen\na;0;{odd};1;01.02.2020\nb;1;2.5;2;03.04.2020")
    with pytest.raises(InputError, match=r"x .* on line 2"):
        import_cohort("table", table, tmp_path / "release")


def test_bids_with_a_real_participants_table(shared, tmp_path):
    shutil.copy(shared / "stats/ds004504_participants.tsv", tmp_path / "participants.tsv")
    for number in range(1, 88):
        put(tmp_path / f"sub-{number:03}/anat/sub-{number:03}_T1w.nii.gz")
    put(tmp_path / "derivatives/sub-001/anat/sub-001_T1w.nii.gz")
    release = import_cohort("bids", tmp_path, tmp_path / "all")
    assert Counter(row.label for row in release.kept.values()) == {"A": 36, "C": 29, "F": 22}
    assert release.recordings[0].attributes == {"sex": "F", "age": "57", "modality": "T1"}
    assert sorted(release.manifest.origin.unmatched.values()) == [
        ["derivatives/sub-001/anat/sub-001_T1w.nii.gz"],
        ["sub-088"],
    ]
    two = import_cohort("bids", tmp_path, tmp_path / "two", settings={"labels.AD": "A", "labels.CN": "C"})
    assert (two.manifest.tasks, len(two.kept)) == (("ad-cn",), 65)


@pytest.fixture
def clinica(tmp_path):
    people = ["participant_id\talternative_id_1\tsex\tdiagnosis_sc\tapoe4"]
    for number in range(18):
        subject, stage = f"sub-ADNI002S{number:04}", ("CN", "MCI", "AD")[number % 3]
        people.append(f"{subject}\t002_S_{number:04}\tF\tLMCI\t1")
        age = "89+" if number else "70,5"
        sessions = f"session_id\tdiagnosis\tage\nses-M00\t{stage}\t{age}\nses-M12\tn/a\tn/a\n"
        put(tmp_path / f"bids/{subject}/{subject}_sessions.tsv", sessions)
        for session in ("ses-M000", "ses-M012"):
            put(tmp_path / f"bids/{subject}/{session}/anat/{subject}_{session}_T1w.nii.gz")
    put(tmp_path / "bids/participants.tsv", "\n".join(people))
    return tmp_path / "bids"


def test_clinicas_label_is_the_sessions_own(clinica, tmp_path):
    release = import_cohort("bids", clinica, tmp_path / "release", settings={"min_age": 75})
    assert Counter(row.excluded or row.label for row in release.recordings) == {
        "CN": 5,
        "MCI": 6,
        "AD": 6,
        ("age",): 1,
        ("no_label", "age"): 18,
    }
    assert len(release.manifest.tasks) == 5
    assert "apoe4" not in release.recordings[0].attributes


def test_a_later_step_moves_no_one_and_outlives_a_new_import(clinica, tmp_path):
    release = import_cohort("bids", clinica, tmp_path / "release")
    held_out = {row.id for row in release.task().assignments if row.role != "train"}
    failed, done = min(held_out), min(release.kept.keys() - held_out)
    put(release.root / "streams/scan-1.nii")
    changes = {
        failed: {"excluded": ("motion",), "explanations": ("It moved.",)},
        done: {
            "streams": release.kept[done].streams
            | {"preprocessed": StreamFile("streams/scan-1.nii", format="nifti")}
        },
    }
    rows = [replace(row, **changes.get(row.id, {})) for row in release.recordings]
    updated = update_release(release, rows, learnt_from=[done])
    assert set(updated.task().assignments) == {row for row in release.task().assignments if row.id != failed}
    with pytest.raises(InputError, match="no task"):
        import_cohort("bids", clinica, release.root, settings={"min_age": 200})
    again = import_cohort("bids", clinica, release.root)
    assert (again.recordings, again.task()) == (updated.recordings, updated.task())
    assert verify(again).ok

    withdraw(release.root, done)
    assert not (release.root / "streams/scan-1.nii").exists()
    assert "someone who has left" in verify(release.root).problems[0]


def test_a_template_from_someone_who_is_tested_stops_a_run(clinica, tmp_path):
    release = import_cohort("bids", clinica, tmp_path / "release")
    tested = release.task().folds()[2]["test"][0]
    with pytest.raises(CheckFailed, match=f"built from {tested}"):
        run(update_release(release, release.recordings, learnt_from=[tested]), "chance", tmp_path / "run")


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1, max_size=80), st.integers(3, 10))
def test_folds_test_everyone_once_and_keep_people_whole(visits, most):
    rows = [Recording(str(at), str(who), str(who), str(ill), None) for at, (who, ill) in enumerate(visits)]
    table, people = k_folds(rows, most, 0), len({row.subject for row in rows})
    assert sorted(row.id for row in table if row.role == "test") == sorted(
        row.id for row in rows if people > 2
    )
    roles = {(row.fold, rows[int(row.id)].subject, row.role) for row in table}
    assert len(roles) == len({role[:2] for role in roles})
    sizes = list(Counter(fold for fold, _, role in roles if role == "test").values())
    assert people < 3 or (len(sizes) == min(most, people) and np.ptp(sizes) <= 1)
    assert sorted(k_folds(rows[::-1], most, 0)) == sorted(table)

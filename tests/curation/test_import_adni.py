import datetime
import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dembench.core import InputError
from dembench.core.tables import read_table
from dembench.curation import import_cohort, synth_adni, verify
from dembench.curation.columns import read_dates
from dembench.curation.importing.adni.series import modality

SCALED = "MPR__GradWarp__B1_Correction__N3__Scaled"


def scan(root, image, ptid="002_S_0001", date="2010-01-10", description=SCALED):
    folder = root / "ADNI" / ptid / description / f"{date}_09_00_00.0" / f"S{image}9"
    folder.mkdir(parents=True)
    path = folder / f"ADNI_{ptid}_MR_{description}_Br_20200101000000000_S{image}9_I{image}.nii"
    path.write_bytes(b"never read")
    return path


def imported(root, **settings):
    release = import_cohort("adni", root, root / "release", settings=settings)
    return {row.id: row for row in release.recordings}, release


def outcome(rows):
    return {key: row.excluded[0] if row.excluded else row.label for key, row in rows.items()}


@pytest.mark.parametrize(
    "settings", [{}, {"tables": "old", "flattened": True, "modality": "fMRI"}], ids=["new", "old"]
)
def test_synthetic_scans_get_the_stage_of_their_own_visit(tmp_path, settings):
    root = synth_adni(tmp_path / "data", subjects=9, seed=3, settings=settings, jobs=1)
    truth = json.loads((root / "synth.json").read_text())["stages"]
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    release = import_cohort("adni", root, tmp_path / "release")
    assert {key: row.label for key, row in release.kept.items()}.items() <= truth.items()
    assert len({row.subject for row in release.kept.values()}) == 9
    missing = release.manifest.origin.unmatched["is in a list of images and not in the folder"]
    assert {row.id for row in release.recordings} | {each.split()[0] for each in missing} == truth.keys()
    row = next(iter(release.kept.values()))
    assert len(release.case(row).stream("volume")) == (45 if settings else 91)
    assert release.manifest.synthetic
    assert verify(release).ok
    assert before == {path: path.stat().st_mtime_ns for path in root.rglob("*")}


@pytest.mark.parametrize(
    ("counts", "sizes"), [((54, 99, 131), (226, 27, 31)), ((577, 108, 775), (1167, 144, 149))]
)
def test_the_papers_class_counts_give_its_split_sizes(tmp_path, counts, sizes):
    lines = ["Image Data ID,Subject,Group"]
    for number, group in enumerate(np.repeat(["AD", "CN", "LMCI"], counts), start=1000):
        (tmp_path / f"I{number}.nii").write_bytes(b"x")
        lines.append(f"{number},011_S_{number},{group}")
    (tmp_path / "mine.csv").write_text("\n".join(lines))
    rows, release = imported(tmp_path)
    assert release.manifest.tasks == ("ad-cn-mci", "admci-cn", "ad-cnmci", "ad-cn", "cn-mci")
    whole = release.task()
    assert [tuple(map(len, fold.values())) for fold in whole.folds()] == [sizes] * 3
    assert len({frozenset(fold["test"]) for fold in whole.folds()}) == 3
    for task in map(release.task, release.manifest.tasks):
        assert set(task.assignments) == {
            row for row in whole.assignments if rows[row.id].label in task.label_map
        }
    assert release.task("ad-cnmci").classes == ("CN+MCI", "AD")
    assert "enrolment group" in (release.root / "README.md").read_text()


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ("DIAGNOSIS", {"1": "CN", "2.0": "MCI", "3": "AD", "Dementia": "AD", "-4": None, "NA": None}),
        ("DXCURREN", {"1": "CN", "2": "MCI", "3": "AD", "-1": None}),
        (
            "DXCHANGE",
            dict(zip("123456789", ["CN", "MCI", "AD", "MCI", "AD", "AD", "CN", "MCI", "CN"], strict=True)),
        ),
        ("DX", {"NL": "CN", "NL to MCI": "MCI", "MCI to NL": "CN", "MCI to Dementia": "AD", "": None}),
    ],
)
def test_every_coding_of_the_diagnosis(tmp_path, column, codes):
    lines = [f"RID,EXAMDATE,{column}"]
    for rid, code in enumerate(codes, start=100):
        scan(tmp_path, rid, f"002_S_{rid:04}")
        lines.append(f"{rid},2010-01-20,{code}")
    (tmp_path / "renamed.csv").write_text("\n".join(lines))
    assert list(outcome(imported(tmp_path)[0]).values()) == [each or "no_label" for each in codes.values()]


@pytest.fixture
def converter(tmp_path):
    """One person, who moves to another site and from MCI to dementia."""
    scan(tmp_path, 101, date="2010-01-01")
    scan(tmp_path, 102, date="2011-07-01")
    scan(tmp_path, 103, "041_S_0001", date="2015-01-30")
    (tmp_path / "ADNIMERGE.csv").write_text(
        "RID,VISCODE,EXAMDATE,DX_bl,AGE,PTGENDER,MMSE,DX\n"
        "1,bl,2010-01-20,LMCI,72.0,Female,27,MCI\n"
        "1,m12,2011-01-20,LMCI,72.0,Female,26,MCI\n"
        "1,m60,2015-01-20,LMCI,72.0,Female,29,Dementia\n"
    )
    return tmp_path


def test_a_converter_is_one_person_with_each_visits_label_and_age(converter):
    rows, _ = imported(converter)
    assert outcome(rows) == {"I101": "MCI", "I102": "no_visit", "I103": "AD"}
    assert len({(row.subject, row.split) for row in (rows["I101"], rows["I103"])}) == 1
    assert [rows[key].attributes["age"] for key in ("I101", "I103")] == ["71.9", "77.0"]
    assert rows["I103"].clinical["mmse_disagrees"] == "yes"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"window_days": 180}, ["MCI", "MCI", "AD"]),
        ({"min_age": 75}, ["age", "no_visit", "AD"]),
        ({"converters": "drop"}, ["converter", "no_visit", "converter"]),
        ({"scans": "first"}, ["MCI", "no_visit", "later_scan"]),
        ({"mmse.exclude": True}, ["MCI", "no_visit", "mmse"]),
        ({"modality": "fmri"}, ["other_modality", "no_visit", "other_modality"]),
    ],
)
def test_filters(converter, settings, expected):
    assert list(outcome(imported(converter, **settings)[0]).values()) == expected


def test_one_copy_of_a_visit_is_kept_and_the_rest_are_accounted_for(converter):
    for image, description in enumerate(
        ["MP-RAGE", "MP-RAGE_REPEAT", f"{SCALED}_2", "Axial_T2_FLAIR"], start=104
    ):
        scan(converter, image, date="2010-01-01", description=description)
    (converter / "wADNI_002_S_0001_I101_N4.nii.gz").write_bytes(b"x")
    (converter / "mean.nii").write_bytes(b"x")
    shutil.copy(converter / "ADNIMERGE.csv", converter / "ADNIMERGE_03Feb2024.csv")
    rows, release = imported(converter)
    assert Counter(outcome(rows).values())["repeat_copy"] == 3
    assert outcome(rows)["I107"] == "other_modality"
    assert rows["I101"].streams["volume"].path.startswith("ADNI/")
    assert release.manifest.origin.unmatched == {
        "has no image id in its name or its folder's": ["mean.nii"],
        "is an older copy of a table": ["ADNIMERGE.csv"],
        "is another copy of an image that was found": ["wADNI_002_S_0001_I101_N4.nii.gz"],
    }


def test_a_users_own_table_never_passes_for_adnis(converter):
    (converter / "mine.csv").write_text("RID,EXAMDATE,Diagnosis\n1,2010-01-01,1")
    (converter / "part2.zip").write_bytes(b"x")
    rows, release = imported(converter)
    assert rows["I101"].label == "MCI"
    assert sorted(release.manifest.origin.unmatched.values()) == [["mine.csv"], ["part2.zip"]]
    (converter / "ADNIMERGE.csv").unlink()
    shutil.copy(converter / "mine.csv", converter / "other.csv")
    with pytest.raises(InputError, match="could each be DXSUM"):
        imported(converter)


def test_a_listed_age_beats_one_from_the_year_of_birth(tmp_path):
    scan(tmp_path, 101, date="2010-03-01")
    scan(tmp_path, 102, date="2015-07-01")
    (tmp_path / "c.csv").write_text(
        "Image Data ID,Subject,Group,Age\nI101,002_S_0001,CN,75\nI102,002_S_0001,CN,"
    )
    (tmp_path / "PTDEMOG.csv").write_text("RID,PTGENDER,PTDOBYY\n1,2,1935")
    assert [row.attributes["age"] for row in imported(tmp_path)[0].values()] == ["75.0", "80.0"]


def test_real_dicom_in_the_tree_or_flattened_reads_alike(tmp_path, shared):
    files = sorted((shared / "mri" / "dicom_siemens_mosaic").iterdir())
    tree = tmp_path / "ADNI/941_S_10893/Axial_rsfMRI__Eyes_Open_/2024-05-06_10_00_00.0/I9000001"
    shutil.copytree(files[0].parent, tree)
    for image, name in ((9000002, "941_S_10894"), (900000, "941_S_10895")):
        for number, file in enumerate(files, start=9):
            shutil.copy(
                file, tmp_path / f"ADNI_{name}_MR_Resting_State_fMRI_br_raw_2024_{number}_S1_I{image}.dcm"
            )
    scan(tmp_path, 555, "941_S_10893", "2024-05-06", "Accelerated_Sagittal_MPRAGE")
    (tmp_path / "x_All_Images_01Nov2024.csv").write_text(
        "image_id,subject_id,image_date\n9000002,941_S_10894,2024-05-06\n900000,941_S_10895,2024-05-06\n"
    )
    (tmp_path / "DXSUM_01Nov2024.csv").write_text(
        "PHASE,RID,VISCODE,EXAMDATE,DIAGNOSIS\n"
        + "".join(f"ADNI4,{rid},4_sc,2024-05-01,1\n" for rid in range(10893, 10896))
    )
    rows, release = imported(tmp_path)
    volumes = [np.asarray(release.case(row).stream("volume").values) for row in release.kept.values()]
    assert len(volumes) == 3
    assert all(np.array_equal(volumes[0], each) for each in volumes)
    assert verify(release).ok
    next(tmp_path.glob("*_I900000.dcm")).unlink()
    assert not verify(release).ok
    assert rows["I9000001"].streams["anatomy"] == rows["I555"].streams["volume"]


def test_tables_that_cannot_label_are_refused_with_the_fix(tmp_path):
    scan(tmp_path, 101)
    with pytest.raises(InputError, match="--set tables=FOLDER"):
        imported(tmp_path)
    (tmp_path / "DXSUM.csv").write_text("RID,EXAMDATE,DIAGNOSIS\n1,2010-01-01,1\n2,2010-01-01,7\n")
    with pytest.raises(InputError, match=r"DXSUM.csv: diagnosis is not one of ADNI's codes on line 3"):
        imported(tmp_path)
    assert not (tmp_path / "release").exists()


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        *((name, "T1") for name in ("MPR____N3__Scaled_2", "MT1; N3m", "Sag IR-SPGR", "MPRAGE GRAPPA2", "")),
        *((name, "fMRI") for name in ("Resting_State_fMRI", "Axial MB rsfMRI (Eyes Open)", "MoCoSeries")),
        *((name, "other") for name in ("3 Plane Localizer", "Axial DTI", "HarP Mask")),
    ],
)
def test_modality_from_the_description(description, expected):
    assert modality(description, "") == expected


@given(
    st.lists(st.dates(datetime.date(2004, 1, 1), datetime.date(2026, 1, 1)), max_size=5),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%m/%d/%Y",
            "%m/%d/%y",
            "%d/%m/%Y",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%b %d, %Y",
            "%Y/%m/%d 00:00",
        ]
    ),
)
def test_dates_in_any_spelling(dates, spelling):
    dates = [*dates, datetime.date(2010, 3, 25)]
    table = read_table(pd.DataFrame({"date": [day.strftime(spelling) for day in dates]}), "t", {}, ["date"])
    assert read_dates(table, "date") == dates


@pytest.mark.parametrize(
    "cells", [["25/03/2010", "03/25/2010"], ["05/01/2010"], ["2010"], ["40262"], ["2010-02-30"]]
)
def test_unclear_dates_are_refused(cells):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        read_dates(read_table(pd.DataFrame({"date": cells}), "t", {}, ["date"]), "date")

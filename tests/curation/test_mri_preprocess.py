"""`preprocess` on releases: finished volumes, and one real head through both pipelines."""

import json
import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner
from mri_scans import LEFT_MM, bids_release, left_share, like, places, result, stored_as, with_hole

from dembench.cli.app import app
from dembench.core import Release
from dembench.core.errors import CheckFailed, InputError
from dembench.core.integrity import refuse_learnt_leak
from dembench.curation import preprocess, verify, withdraw
from dembench.curation.mri.finished import on_paper_grid, take_finished
from dembench.curation.mri.notes import preprocessing_notes
from dembench.curation.mri.template import never_held_out
from dembench.curation.releasing.updating import pictures_folder, update_release
from dembench.curation.synthetic.brains import draw_brain

HALVES = {"split.repeats": 1, "split.validation": 0, "split.test": 0.4}


@pytest.fixture(scope="module")
def phantom():
    return draw_brain(0, 0, 0)


def stamps(release):
    return {path.name: path.stat().st_mtime_ns for path in (release.root / "streams").iterdir()}


def test_finished_volumes_are_taken_as_they_are_and_a_bad_one_stops_nothing(phantom, tmp_path):
    scans = {f"sub-{n}_T1w": phantom for n in range(6)} | {"sub-1_T1w": stored_as(phantom, "SAR")}
    imported = bids_release(tmp_path, scans, **HALVES)
    task, broken = imported.task(), tmp_path / "bids/sub-2/anat/sub-2_T1w.nii"
    broken.write_bytes(phantom.to_bytes()[:5000])
    (tmp_path / "bids/sub-3/anat/sub-3_T1w.nii").rename(tmp_path / "away.nii")

    done = CliRunner().invoke(app, ["preprocess", str(imported.root), "--jobs", "1", "--json"])
    summary, release = json.loads(done.stdout), Release.open(imported.root)
    assert summary["excluded"] == {"sub-2_T1w": ["scan_unreadable"], "sub-3_T1w": ["scan_unreadable"]}
    assert summary["notes"] == ["Every T1 scan was already preprocessed, and was taken as it is."]
    assert set(release.task().assignments) < set(task.assignments)
    for row in release.kept.values():
        case = release.case(row)
        np.testing.assert_array_equal(case.stream("preprocessed").values[:], phantom.get_fdata()[::-1].T)
        assert "sub" not in case.path("preprocessed").name

    # Repairs bring people back to their places, and only what is new or damaged is made again.
    before, damaged = stamps(release), release.case(release.kept["sub-0_T1w"]).path("preprocessed")
    damaged.write_bytes(b"damaged")
    broken.write_bytes(phantom.to_bytes())
    (tmp_path / "away.nii").rename(tmp_path / "bids/sub-3/anat/sub-3_T1w.nii")
    again = preprocess(release.root, jobs=1)
    assert again.task() == task
    assert {name for name in before if stamps(again)[name] != before[name]} == {damaged.name}
    assert len(stamps(again)) == 6
    verify(again.root)

    left = stamps(withdraw(again.root, "sub-5").release)
    assert stamps(preprocess(again.root, jobs=1)) == left
    assert len(left) == 5

    shutil.rmtree(tmp_path / "bids")
    with pytest.raises(InputError, match="relocate"):
        preprocess(again.root)


def test_a_scan_that_only_resembles_a_finished_one_is_not_taken(phantom, tmp_path):
    grey = phantom.get_fdata()
    away = phantom.affine.copy()
    away[:3, 3] += 9
    scans = {
        "sub-skull_T1w": like(phantom, grey + 30),
        "sub-white_T1w": like(phantom, (grey > 5) * (250 - grey)),
        "sub-away_T1w": like(phantom, grey, away),
    }
    release = bids_release(tmp_path, scans)
    skull, white, away = (release.case(release.kept[name]) for name in scans)
    assert not on_paper_grid(away, series=False)
    for case in (skull, white):
        assert on_paper_grid(case, series=False)
        assert take_finished(case, series=False, checked=True) is None
    forced = preprocess(release.root, settings={"finished": "all"}, jobs=1)
    assert len(forced.kept) == 3
    assert "not on the paper's grid: sub-away_T1w." in " ".join(
        preprocessing_notes(forced.recordings, forced.manifest)
    )


def test_a_real_head_goes_through_both_pipelines(shared, phantom, tmp_path):
    """One test, because each step is too slow to be run again by another worker."""
    folder = tmp_path / "100% [odd], name"
    scans = {f"sub-{n}_T1w": phantom for n in range(6)}
    imported = bids_release(folder, scans, **HALVES)
    member, *_ = never_held_out(imported.recordings, [imported.task()])
    t1, run = member.id, f"{member.subject}_task-rest_bold"
    bold = nibabel.load(shared / "mri/forrest_bold_20vol.nii.gz")
    head = nibabel.load(shared / "mri/forrest_T1w_2mm.nii.gz")
    scans |= {t1: stored_as(with_hole(head, LEFT_MM), "PIL"), run: stored_as(with_hole(bold, LEFT_MM), "LPS")}
    imported = bids_release(folder, scans, **HALVES)
    # An import keeps one modality, and a second release would analyse the T1 again.
    update_release(imported, [replace(row, excluded=(), explanations=()) for row in imported.recordings])
    settings = {"template.min_people": 1, "structural.modulation": "full"}
    release = preprocess(imported.root, settings=settings, jobs=1)
    assert len(release.kept) == 7
    assert release.manifest.learnt_from == (t1,)
    notes = " ".join(preprocessing_notes(release.recordings, release.manifest))
    assert f"Slice timing was not corrected in {run}" in notes
    assert "Only some T1 scans" in notes

    row, image = result(release, t1)
    assert (image.shape, image.header.get_zooms()) == ((91, 109, 91), (2, 2, 2))
    assert 600 < row.measured["grey_ml"] < 850
    assert image.get_fdata().sum() * 8 / 1000 == pytest.approx(row.measured["grey_ml"], rel=0.01)
    assert left_share(image) < 0.75

    row, image = result(release, run)
    assert (image.shape, image.header.get_zooms()) == ((45, 54, 45, 20), (4, 4, 4, 2))
    assert row.measured["overlap"] > 0.88
    mean = image.get_fdata().mean(axis=3)
    lacking = (mean - np.roll(mean[::-1], -1, axis=0)) * (mean > 0)
    assert np.linalg.norm(places(image).reshape(-1, 3)[lacking.argmin()] - [-48, -10, 4]) < 16
    pictures = [path for key in (t1, run) for path in pictures_folder(release.root, key).iterdir()]
    assert len(pictures) == (release.root / "review.html").read_text().count("<img") - 5 == 5
    assert not (release.root / ".dembench/derived/mri-scratch").exists()

    before = stamps(release)
    strict = preprocess(release.root, settings=settings | {"quality.max_mean_motion_mm": 0.01}, jobs=1)
    assert result(strict, run)[0].excluded == ("head_motion",)
    assert stamps(strict) == before

    left = withdraw(release.root, member.subject).release
    with pytest.raises(CheckFailed, match="someone who has left"):
        refuse_learnt_leak(left, left.task())
    assert not list(left.root.rglob("mri-*"))
    assert preprocess(left.root, settings=settings, jobs=1).manifest.learnt_from == ()

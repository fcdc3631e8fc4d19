"""The numerical steps of preprocessing, against planted truths and other tools."""

import sys

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mri_scans import motion_error_mm

from dembench.core import InputError
from dembench.core.release import Recording
from dembench.core.task import Assignment, Task
from dembench.curation.mri import ants_process
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.motion import Motion
from dembench.curation.mri.programs import run_program, scratch
from dembench.curation.mri.quality import judge
from dembench.curation.mri.registration import align
from dembench.curation.mri.settings import QualitySettings
from dembench.curation.mri.template import candidates, never_held_out
from dembench.curation.mri.temporal import correct_slice_times, highpass
from dembench.curation.mri.tools import niimath
from dembench.curation.mri.volumes import Volume


@pytest.fixture(scope="module")
def bold(shared):
    return nibabel.as_closest_canonical(nibabel.load(shared / "mri/forrest_bold_20vol.nii.gz"))


def test_planted_head_motion_is_recovered_within_three_tenths_of_a_millimetre(bold, tmp_path):
    with scratch(tmp_path):
        errors = motion_error_mm(bold.slicer[..., 8:13], np.random.default_rng(0).uniform(-3, 3, (5, 6)))
    assert errors.max() < 0.3


def test_framewise_displacement_counts_turns_on_a_head_of_50_mm():
    motion = Motion(np.array([[0, 0, 0], [1, -2, 0.0]]), np.degrees([[0, 0, 0], [0, 0, 0.02]]))
    assert motion.framewise_mm == pytest.approx([4])


def test_a_drift_planted_in_real_series_is_removed_and_a_faster_wave_stays(bold):
    real = np.pad(bold.get_fdata(dtype=np.float32)[30:50, 40, 17], [(0, 0), (0, 120)], "reflect")
    level, times = real.mean(axis=1, keepdims=True), np.linspace(-1, 1, 140)
    drifting = highpass(real + 0.1 * level * times, 45)
    np.testing.assert_allclose(drifting, highpass(real, 45), rtol=1e-5)
    np.testing.assert_allclose(drifting.mean(axis=1), level[:, 0], rtol=1e-5)
    wave = np.cos(2 * np.pi * np.arange(140) / 14)
    np.testing.assert_allclose(highpass(wave, 45), wave, atol=0.08)


def test_the_highpass_agrees_with_niimaths_copy_of_fsls(tmp_path):
    walks = np.random.default_rng(0).normal(size=(2, 2, 2, 140)).cumsum(axis=-1).astype(np.float32)
    nibabel.Nifti1Image(walks, np.eye(4)).to_filename(tmp_path / "in.nii")
    run_program(niimath(), tmp_path / "in.nii", "-bptf", 45, -1, tmp_path / "out.nii")
    ours = highpass(walks, 45) - walks.mean(axis=-1, keepdims=True)
    np.testing.assert_allclose(ours, nibabel.load(tmp_path / "out.nii").get_fdata(), atol=1e-3)


@given(st.lists(st.floats(0, 0.999), min_size=3, max_size=3), st.floats(5, 40), st.integers(0, 2))
def test_slices_are_shifted_to_the_middle_of_the_repetition(phases, period, axis):
    def signal(times):
        return 100 + np.sin(2 * np.pi * times / period)

    times = np.arange(30)
    taken = np.broadcast_to(signal(times + np.array(phases)[:, None]), (3, 3, 3, 30))
    corrected = correct_slice_times(np.moveaxis(taken, 2, axis), np.array(phases), axis)
    assert np.abs(corrected - signal(times + 0.5))[..., 4:-4].max() < 0.01


def test_smoothing_is_in_millimetres_on_uneven_voxels():
    point = np.zeros((41, 41, 41))
    point[20, 20, 20] = 1
    spread = Volume(point, np.diag([1.0, 2, 3, 1])).smoothed(4).values
    offsets = (np.indices(point.shape) - 20) * np.reshape([1, 2, 3], (3, 1, 1, 1))
    assert np.sqrt((offsets**2 * spread).sum(axis=(1, 2, 3))) == pytest.approx([4, 4, 4], rel=0.01)


def test_each_failed_limit_names_its_figure_and_its_setting():
    limits = QualitySettings()
    assert judge({"mean_motion_mm": 0.5, "overlap": 0.8}, limits) == []
    found = judge({"mean_motion_mm": 0.6, "shift_mm": 9, "coverage": 0.2, "anatomy_brain_ml": 300}, limits)
    assert [(each.code, each.evidence.measure, each.evidence.setting) for each in found] == [
        ("head_motion", "mean_motion_mm", "quality.max_mean_motion_mm"),
        ("brain_cut_off", "coverage", "quality.min_coverage"),
        ("no_anatomy", "anatomy_brain_ml", "quality.min_brain_ml"),
    ]
    assert judge({"warp_fit": float("nan")}, limits)[0].code == "poor_registration"


def row(key, subject, group=None, label="a"):
    return Recording(key, subject, group or subject, label, None)


def test_no_one_who_is_held_out_anywhere_may_enter_the_template():
    rows = [row(key, key[0]) for key in ("a", "b", "c", "d1", "d2", "e1", "e2", "x")]
    rows += [row("f", "f", "twins"), row("g", "g", "twins")]
    trained = tuple(Assignment(0, 0, key, "train") for key in ("a", "b", "c", "d1", "e1", "f"))
    first = Task("one", ("a", "b"), {}, (*trained, Assignment(1, 0, "b", "validation")))
    others = tuple(Assignment(0, 0, key, "test") for key in ("c", "d2", "g"))
    second = Task("two", ("a", "b"), {}, others, set_aside=(Assignment(2, 0, "e2", "test"),))
    assert [each.id for each in never_held_out(rows, [first, second])] == ["a"]


def test_candidates_take_labels_in_turn_and_each_person_once():
    rows = [row(f"{n}-{scan}", f"p{n}", label="ab"[n < 3]) for n in range(10) for scan in range(2)]
    chosen = candidates(rows)
    assert "".join(each.label for each in chosen) == "abababaaaa"
    assert len({each.subject for each in chosen}) == 10
    assert candidates(each for each in rows[::-1] if each.subject != chosen[-1].subject) == chosen[:-1]


def test_missing_tools_give_the_commands_that_install_them(monkeypatch, tmp_path):
    for python in (sys.executable, tmp_path / "none"):
        monkeypatch.setenv("DEMBENCH_MRI_PYTHON", str(python))
        with pytest.raises(InputError, match="pip install antspyx niimath"):
            niimath()


def test_ants_starts_again_after_it_was_killed_and_gives_the_same_answer(tmp_path):
    blob = np.exp(-(((np.indices((40, 40, 40)).T - 20) / (5, 7, 9)) ** 2).sum(axis=-1))
    fixed, moving = (Volume(values, np.diag([2.0, 2, 2, 1])) for values in (blob, np.roll(blob, 2, axis=0)))
    with scratch(tmp_path):
        first = align(fixed, moving, "Similarity")
        ants_process._process().kill()
        ants_process._process().wait()
        assert align(fixed, moving, "Similarity").tolist() == first.tolist()
        with pytest.raises(RuntimeError):
            align(fixed, fixed.holding(0 * blob), "Similarity")
        with pytest.raises(ScanFault, match="ValueError"):  # which must not pass for "no solution"
            align(fixed, moving, "No such transform")
    assert (first @ (40, 40, 40, 1))[:3] == pytest.approx((44, 40, 40), abs=0.3)

"""Phantom brains, equation 1, and the store that serves slices."""

from pathlib import Path

import cv2
import nibabel
import numpy as np
import pytest
from ovitad_plain import scan_case, write_pngs

from dembench.baselines.ovitad.slices import SliceStore, read_slices
from dembench.core.errors import InputError
from dembench.core.model import Case
from dembench.curation.synthetic.brains import draw_brain

RAS = np.diag([2.0, 2, 2, 1])
OPEN_FILES = Path("/dev/fd")


def saved(path, voxels, affine=RAS, stream="preprocessed"):
    nibabel.save(nibabel.Nifti1Image(voxels, affine), path)
    return scan_case(path, stream)


def empty():
    return np.zeros((91, 109, 91), np.float32)


def test_a_phantom_is_its_persons_own_and_loses_grey_matter_with_atrophy():
    def voxels(*args):
        return draw_brain(*args, modality="fMRI").get_fdata()

    first = voxels(1, 0, 0)
    assert np.array_equal(first, voxels(1, 0, 0))
    assert 0 < 3 * np.abs(first - voxels(1, 0, 1)).mean() < np.abs(first - voxels(2, 0, 0)).mean()
    assert first.sum() > voxels(1, 0.5, 0).sum() > voxels(1, 1, 0).sum()


@pytest.mark.parametrize(("modality", "name"), [("T1", "a.nii"), ("fMRI", "a.nii"), ("fMRI", "a.nii.gz")])
def test_slices_have_the_pixels_of_png_files_written_the_papers_way(tmp_path, modality, name):
    nibabel.save(draw_brain(3, 0.5, 0, modality=modality), tmp_path / name)
    files, slices = write_pngs(tmp_path / name, tmp_path), read_slices(scan_case(tmp_path / name, "volume"))
    assert slices.modality == modality
    assert np.array_equal(slices.pixels, [cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in files])
    places = [f"-{z}-{time}.png" for z, time in zip(slices.z, slices.time, strict=True)]
    assert all(map(str.endswith, map(str, files), places, strict=True))


def test_the_top_ten_and_the_empty_slices_are_dropped(tmp_path):
    voxels = empty()
    voxels[40, 50, [0, 7, 20, 80, 81, 90]] = 1, 0.2, 1e-4, 0.4, 9, 9
    slices = read_slices(saved(tmp_path / "a.nii", voxels))
    assert slices.z.tolist() == [0, 7, 80]
    assert slices.pixels.max(axis=(1, 2)).tolist() == [255, 51, 102]
    assert not len(read_slices(saved(tmp_path / "b.nii", empty())).pixels)


@pytest.mark.parametrize(
    "stored", [[[0, 1], [1, 1], [2, 1]], [[0, -1], [1, 1], [2, 1]], [[2, 1], [0, -1], [1, -1]]]
)
def test_left_front_is_at_the_top_left_however_the_scan_is_stored(tmp_path, stored):
    voxels = empty()
    voxels[5, 100, 30] = 1
    nibabel.save(nibabel.Nifti1Image(voxels, RAS).as_reoriented(np.array(stored)), tmp_path / "a.nii")
    slices = read_slices(scan_case(tmp_path / "a.nii"))
    assert slices.z.tolist() == [30]
    assert np.argwhere(slices.pixels).tolist() == [[0, 8, 5]]


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, -0.3])
def test_values_that_are_no_brightness_are_black(tmp_path, odd):
    voxels = empty()
    voxels[:3, -1, 5] = 2, odd, 0.4
    assert read_slices(saved(tmp_path / "a.nii", voxels)).pixels[:, 0, :3].tolist() == [[255, 0, 51]]


def test_a_scan_without_its_mean_is_refused(tmp_path):
    voxels = empty()
    voxels[:2, 0, 5] = 1, -0.9
    with pytest.raises(InputError, match="mean was removed"):
        read_slices(saved(tmp_path / "a.nii", voxels))


def test_a_raw_scan_needs_preprocess_and_the_preprocessed_one_is_preferred(tmp_path):
    raw = saved(tmp_path / "raw.nii", np.ones((64, 64, 30), np.float32), stream="volume")
    finer = saved(tmp_path / "finer.nii", empty(), np.eye(4), stream="volume")
    for case in (raw, finer):
        with pytest.raises(InputError, match="Run `dembench preprocess"):
            read_slices(case)
    both = raw.streams | saved(tmp_path / "done.nii", empty() + 1).streams
    assert len(read_slices(Case("a", both, tmp_path)).pixels) == 81


@pytest.mark.skipif(not OPEN_FILES.is_dir(), reason="It counts open files.")
def test_the_store_serves_any_rows_of_many_scans_from_one_file():
    random, before, store = np.random.default_rng(0), len(list(OPEN_FILES.iterdir())), SliceStore()
    scans = [
        random.integers(256, size=(count, 5, 4), dtype=np.uint8) for count in random.integers(4, size=300)
    ]
    early = store.reader(np.array(store.add(np.full((2, 5, 4), 7, np.uint8))))
    rows = np.concatenate([np.array(store.add(scan), int) for scan in scans])
    fetch, chosen = store.reader(rows), random.permutation(len(rows))[:64]
    assert np.array_equal(fetch(chosen), np.concatenate(scans)[chosen])
    assert (early(np.arange(2)) == 7).all()
    assert len(list(OPEN_FILES.iterdir())) < before + 10

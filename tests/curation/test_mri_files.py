"""Reading scans: their sides, their timing, and what is refused."""

import gzip
import itertools
import json
import shutil

import nibabel
import numpy as np
import pydicom
import pytest
from mri_scans import like, stored_as
from nibabel.affines import apply_affine

from dembench.core.model import Case
from dembench.core.stream import StreamFile
from dembench.curation.mri.dicom import disputed_repetition
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.loading import open_scan
from dembench.curation.mri.programs import scratch
from dembench.curation.mri.settings import TimingSettings
from dembench.curation.mri.timing import settle_timing

EVERY_ORIENTATION = [
    "".join(axes)
    for pairs in itertools.permutations(["LR", "PA", "IS"])
    for axes in itertools.product(*pairs)
]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path):
    with scratch(tmp_path / "100% [odd], name"):
        yield


def scan_at(path, **options):
    file = StreamFile(path.name, format="dicom" if path.is_dir() else "nifti", options=options)
    return open_scan(Case("x", {"volume": file}, path.parent))


def saved(image, path, **sidecar):
    image.to_filename(path)
    if sidecar:
        path.with_suffix(".json").write_text(json.dumps(sidecar))
    return path


def small_run(repetition=2.0, unit="sec"):
    values = np.random.default_rng(0).random((8, 9, 10, 4), np.float32)
    image = nibabel.Nifti1Image(values, np.diag([3.0, 3, 3, 1]))
    image.header.set_xyzt_units("mm", unit)
    image.header["pixdim"][4] = repetition
    return image


def timing_of(path, **settings):
    return settle_timing(scan_at(path).timing(), TimingSettings(**settings))


def test_all_48_orientations_of_a_real_head_give_the_same_voxels_in_the_same_places(shared, tmp_path):
    real = nibabel.load(shared / "mri/forrest_T1w_2mm.nii.gz")
    head = like(real, real.get_fdata()).slicer[::3, ::4, ::5]
    # Its first axis runs leftwards, which is all that the file's own header has to be trusted for.
    expected = head.get_fdata()[::-1]
    corner = apply_affine(head.affine, [head.shape[0] - 1, 0, 0])
    assert head.affine[0, 0] < 0
    assert len(set(EVERY_ORIENTATION)) == 48
    for axes in EVERY_ORIENTATION:
        volume = scan_at(saved(stored_as(head, axes), tmp_path / f"{axes}.nii")).volume(series=False)
        np.testing.assert_array_equal(volume.values, expected)
        np.testing.assert_allclose(volume.affine[:3, 3], corner, atol=1e-3)
        np.testing.assert_allclose(volume.affine[:3, :3], head.affine[:3, :3] * [-1, 1, 1], atol=1e-4)


def test_a_pixel_marked_on_the_patients_left_in_dicom_is_found_there(shared, tmp_path):
    series = shutil.copytree(
        shared / "mri/dicom_philips_bold_3vol", tmp_path / "s", copy_function=shutil.copyfile
    )
    path = sorted(series.iterdir())[40]
    file = pydicom.dcmread(path)
    pixels = file.pixel_array.copy()
    pixels[30, 60] = 4095
    file.PixelData = pixels.tobytes()
    file.save_as(path)
    along_row, along_column = np.reshape(file.ImageOrientationPatient, (2, 3)) * float(file.PixelSpacing[0])
    left, back, top = np.array(file.ImagePositionPatient) + 60 * along_row + 30 * along_column
    assert left > 40

    volume = scan_at(series).volume(series=True)
    brightest = np.unravel_index(volume.values.argmax(), volume.values.shape)[:3]
    assert volume.values.shape == (80, 80, 35, 3)
    np.testing.assert_allclose(apply_affine(volume.affine, brightest), [-left, -back, top], atol=0.01)


def test_siemens_files_give_slice_times_and_philips_files_give_none(shared):
    siemens = timing_of(shared / "mri/dicom_siemens_mosaic")
    assert (siemens.repetition_seconds, siemens.slice_axis) == (3, 2)
    assert list(np.argsort(siemens.slice_phases)) == [*range(0, 35, 2), *range(1, 35, 2)]
    philips = timing_of(shared / "mri/dicom_philips_bold_3vol")
    assert (philips.repetition_seconds, philips.slice_phases) == (2, None)


def test_only_a_series_own_files_are_read_and_a_missing_one_is_noticed(shared, tmp_path):
    mixed = tmp_path / "a, [b] 5%"
    mixed.mkdir()
    for name in ("philips_bold_3vol", "siemens_mosaic"):
        for number, path in enumerate(sorted((shared / f"mri/dicom_{name}").iterdir())):
            shutil.copyfile(path, mixed / f"{name}_{number}.dcm")
    assert scan_at(mixed, pattern="siemens*").grid.shape == (64, 64, 35)
    with pytest.raises(ScanFault, match="2 images, not one"):
        scan_at(mixed)
    with pytest.raises(ScanFault, match="no DICOM files"):
        scan_at(mixed, pattern="other*")
    (mixed / "philips_bold_3vol_50.dcm").unlink()
    with pytest.raises(ScanFault) as fault:
        scan_at(mixed, pattern="philips*")
    assert fault.value.code == "scan_unreadable"


def spoiled(how, folder):
    image, path = small_run().slicer[..., 0], folder / "scan.nii"
    if how == "cut short":
        path.write_bytes(image.to_bytes()[:900])
    elif how == "cut short and packed":
        (path := folder / "scan.nii.gz").write_bytes(gzip.compress(image.to_bytes())[:1500])
    elif how == "text":
        path.write_text("not a scan")
    elif how == "analyze":
        nibabel.AnalyzeImage(image.get_fdata(), image.affine).to_filename(path := folder / "scan.img")
    elif how == "no orientation":
        nibabel.Nifti1Image(image.get_fdata(), None).to_filename(path)
    elif how == "two lefts":
        image.set_qform(np.diag([-3.0, 3, 3, 1]), 1, update_affine=False)
        image.to_filename(path)
    else:
        values = {
            "blank": np.full((9, 9, 9), np.nan),
            "flat": np.eye(9)[..., None],
            "complex": image.get_fdata() * 1j,
            "series": small_run().get_fdata(),
        }[how]
        nibabel.Nifti1Image(values, image.affine).to_filename(path)
    return path


@pytest.mark.parametrize(
    ("how", "code"),
    [
        *(
            (how, "scan_unreadable")
            for how in ("cut short", "cut short and packed", "text", "flat", "complex", "series")
        ),
        *((how, "scan_unoriented") for how in ("analyze", "no orientation", "two lefts")),
        ("blank", "no_brain"),
    ],
)
def test_a_spoiled_t1_is_refused_without_naming_its_path(how, code, tmp_path):
    with pytest.raises(ScanFault) as fault:
        scan_at(spoiled(how, tmp_path)).volume(series=False)
    assert fault.value.code == code
    assert tmp_path.name not in str(fault.value)


def test_a_header_with_random_damage_is_read_or_refused(tmp_path):
    random, whole = np.random.default_rng(0), small_run()
    whole.set_qform(whole.affine, 1)
    codes = set()
    for number in range(300):
        content = np.frombuffer(whole.to_bytes(), np.uint8).copy()
        content[random.choice(np.r_[39:124, 252:328], 3)] = random.choice([0, 7, 127, 255], 3)
        (path := tmp_path / f"{number}.nii").write_bytes(content)
        try:
            scan_at(path).volume(series=True)
        except ScanFault as fault:
            codes.add(fault.code)
    assert codes >= {"scan_unreadable", "scan_unoriented"}


@pytest.mark.parametrize(
    ("header", "sidecar", "said"),
    [
        ((2, "unknown"), {}, "not stated"),
        ((0, "sec"), {}, "not stated"),
        ((2000, "sec"), {}, "2000 s by the NIfTI header"),
        ((1, "sec"), {"RepetitionTime": 2}, "2 s by the sidecar, 1 s by the NIfTI header"),
    ],
)
def test_a_doubtful_repetition_time_is_reported_and_can_be_set(header, sidecar, said, tmp_path):
    path = saved(small_run(*header), tmp_path / "run.nii", **sidecar)
    with pytest.raises(ScanFault, match=f"{said}.*timing.repetition_seconds"):
        timing_of(path)
    assert timing_of(path, repetition_seconds=3).repetition_seconds == 3


def test_dcm2niix_replacing_the_repetition_time_is_noticed():
    said = "Warning: Discrepancy between reported (2s) and estimated (1.79s) repetition time (issue 560)."
    assert sorted(disputed_repetition(said).values()) == [1.79, 2]


def test_settings_give_way_to_the_files_unless_they_override(tmp_path):
    path = saved(small_run(2000, "msec"), tmp_path / "run.nii", SliceTiming=list(np.arange(10) / 5))
    given = {"repetition_seconds": 3, "slice_order": "descending"}
    own, forced = timing_of(path, **given), timing_of(path, **given, override=True)
    assert (own.repetition_seconds, forced.repetition_seconds) == (2, 3)
    np.testing.assert_allclose([own.slice_phases, forced.slice_phases[::-1]], [np.arange(10) / 10] * 2)


def test_slice_times_that_cannot_be_right_are_not_used(tmp_path):
    for times in ([0.0] * 9, list(np.arange(10) * 200.0)):
        path = saved(small_run(), tmp_path / "run.nii", SliceTiming=times)
        assert timing_of(path).slice_phases is None
    assert list(timing_of(path, slice_order="odd-first").slice_phases * 10) == [0, 5, 1, 6, 2, 7, 3, 8, 4, 9]
    assert list(timing_of(path, slice_order="even-first").slice_phases * 10) == [5, 0, 6, 1, 7, 2, 8, 3, 9, 4]
    with pytest.raises(ScanFault, match="needs 10 times, each under 2 s"):
        timing_of(path, slice_seconds=[0, 1])


def test_slice_times_follow_their_slices_when_the_scan_is_turned(tmp_path):
    rising = np.arange(10) / 5
    turned = stored_as(small_run(), "IRA")  # slices come first, from the top down
    for direction, times in (("i", rising[::-1]), ("i-", rising)):
        path = saved(turned, tmp_path / "a.nii", SliceTiming=list(times), SliceEncodingDirection=direction)
        timing = timing_of(path)
        assert timing.slice_axis == 2
        np.testing.assert_allclose(timing.slice_phases, rising / 2)
    turned.header.set_dim_info(slice=0)
    turned.header.set_slice_times(rising[::-1])
    np.testing.assert_allclose(
        timing_of(saved(turned, tmp_path / "b.nii")).slice_phases, rising / 2, atol=1e-6
    )


def test_bids_sidecars_are_inherited_from_the_folders_above(tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "task-rest_bold.json").write_text(
        json.dumps({"RepetitionTime": 9, "SliceTiming": [0.5] * 10})
    )
    (tmp_path / "task-story_bold.json").write_text(json.dumps({"SliceTiming": [0.1] * 10}))
    (folder := tmp_path / "sub-1/func").mkdir(parents=True)
    path = saved(small_run(0), folder / "sub-1_task-rest_bold.nii", RepetitionTime=1)
    assert (timing_of(path).repetition_seconds, set(timing_of(path).slice_phases)) == (1, {0.5})
    (tmp_path / "task-rest_bold.json").write_text("{")
    with pytest.raises(ScanFault, match="sidecar is damaged"):
        timing_of(path)

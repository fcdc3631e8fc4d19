"""NIfTI against nibabel's own reorientation, and DICOM against dcm2niix."""

import gzip
import pickle
import shutil
import subprocess
import tracemalloc
from itertools import permutations, product
from pathlib import Path

import dcm2niix
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from videos import cut_short

from dembench.core import InputError
from dembench.core.lazy import LazyRows
from dembench.core.stream import StreamFile

BLOCK = np.arange(5 * 4 * 3 * 2, dtype=np.int16).reshape(5, 4, 3, 2)


def read(path, format="nifti", **options):
    return StreamFile(path.name, format=format, options=options).open(path.parent)


def canonical(path):
    return nibabel.as_closest_canonical(nibabel.load(path)).get_fdata().swapaxes(0, 2)


def lazy(log):
    def source(rows, box):
        log.extend(rows)
        return (BLOCK[row][box] for row in rows)

    return LazyRows(source, range(5), BLOCK.shape[1:], BLOCK.dtype)


@settings(max_examples=40)
@given(st.slices(5), st.data())
def test_lazy_rows_index_as_numpy_does(rows, data):
    values, expected = lazy([])[rows], BLOCK[rows]
    parts = [
        st.one_of(
            st.slices(size),
            st.integers(-size, size - 1),
            st.lists(st.integers(-size, size - 1), min_size=2, max_size=2),
        )
        if size
        else st.slices(0)
        for size in expected.shape
    ]
    indices = [
        st.tuples(*parts),
        st.tuples(parts[0], st.just(...), parts[3]),
        arrays.basic_indices(expected.shape, allow_newaxis=True),
        arrays.arrays(bool, expected.shape[:1]),
        arrays.arrays(bool, expected.shape[:2]),
    ]
    for index in map(data.draw, indices):
        np.testing.assert_array_equal(np.asarray(values[index]), expected[index], strict=True)
    assert [row.tolist() for row in values] == expected.tolist()


def test_lazy_rows_read_only_what_is_named():
    values = lazy(log := [])[1:][::2]
    assert (values.shape, len(values), log) == ((2, 4, 3, 2), 2, [])
    values[[1, 1], 0]
    assert log == [3]
    with pytest.raises(IndexError):
        values[2]


def test_every_orientation_comes_out_the_same_way_up(tmp_path):
    upright = nibabel.Nifti1Image(BLOCK, nibabel.affines.from_matvec(np.diag([1, 2, 3]), [0, 0, -7]))
    for axes, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        upright.as_reoriented(np.column_stack([axes, signs])).to_filename(tmp_path / "a.nii")
        stream = read(tmp_path / "a.nii")
        np.testing.assert_array_equal(stream.values, BLOCK.swapaxes(0, 2))
        assert (stream.coordinates.tolist(), stream.axis) == ([-7, -4, -1], "slice")


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (nibabel.Nifti1Image, "a.nii"),
        (nibabel.Nifti2Image, "a.nii.gz"),
        (nibabel.Nifti1Pair, "a.hdr"),
        (nibabel.Spm2AnalyzeImage, "a.img"),
    ],
)
def test_scaled_big_endian_files_agree_with_nibabel(tmp_path, kind, name):
    image = kind(BLOCK[..., :1] * 0.37, np.diag([-1, 1, 2, 1]), kind.header_class(endianness=">"))
    image.set_data_dtype(np.int16)
    image.to_filename(path := tmp_path / name)
    stream = read(path)
    assert nibabel.load(path).dataobj.slope != 1
    np.testing.assert_array_equal(stream.values, canonical(path)[..., 0].astype(np.float32), strict=True)


def test_real_scans_agree_with_nibabel(shared):
    for name in ("forrest_T1w_2mm.nii.gz", "forrest_bold_20vol.nii.gz"):
        path = shared / "mri" / name
        np.testing.assert_allclose(read(path).values[10:20], canonical(path)[10:20], rtol=1e-6)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_long_run_is_never_held_in_memory(tmp_path, name):
    nibabel.Nifti1Image(np.ones((32, 32, 16, 400), np.float32), np.eye(4)).to_filename(tmp_path / name)
    read(tmp_path / name)
    tracemalloc.start()
    stream = read(tmp_path / name)
    total = stream.values[..., 399].sum()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 32 * 32 * 16
    assert peak < 6e6  # of 26 MB
    assert len(pickle.dumps(stream)) < 10_000


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.img"])
@pytest.mark.parametrize("share", [0, 0.01, 0.9])
def test_a_damaged_scan_is_named(tmp_path, name, share):
    nibabel.save(nibabel.Nifti1Image(np.random.default_rng(0).random((9, 9, 9)), np.eye(4)), tmp_path / name)
    with pytest.raises(InputError, match=name):
        read(cut_short(tmp_path / name, share)).values[0]


def assert_agrees_with_dcm2niix(stream, folder, out):
    subprocess.run([dcm2niix.bin, "-o", out, "-f", "made", folder], check=True, capture_output=True)
    np.testing.assert_allclose(stream.values, canonical(out / "made.nii"), rtol=1e-6)
    np.testing.assert_allclose(stream.coordinates, read(out / "made.nii").coordinates, atol=1e-3)


@pytest.mark.parametrize("series", ["dicom_philips_bold_3vol", "dicom_siemens_mosaic"])
def test_real_series_agree_with_dcm2niix_whatever_their_names(shared, tmp_path, series):
    files = sorted((shared / "mri" / series).iterdir(), reverse=True)
    (folder := tmp_path / "flat").mkdir()
    for number, path in enumerate([*files, files[0]]):
        shutil.copyfile(path, folder / f"{number}_I7{['', '.dcm'][number % 2]}")
    (folder / "notes_I7.xml").write_text("<scan/>")
    (folder / "0_I8.dcm").write_text("another series")
    assert_agrees_with_dcm2niix(read(folder, "dicom", pattern="*_I7*"), shared / "mri" / series, tmp_path)


def test_an_enhanced_sagittal_file_agrees_with_dcm2niix(tmp_path):
    with gzip.open(Path(nibabel.__file__).parent / "nicom/tests/data/philips_mprage.dcm.gz") as file:
        scan = pydicom.dcmread(file)
    scan.PerFrameFunctionalGroupsSequence = scan.PerFrameFunctionalGroupsSequence[:6]
    scan[0x2001, 0x1018].value = 6  # Philips's own count of slices
    scan.NumberOfFrames, scan.Rows, scan.Columns = 6, 8, 10
    scan.PixelData = np.arange(6 * 8 * 10, dtype="<u2").tobytes()
    (folder := tmp_path / "scan").mkdir()
    scan.save_as(folder / "IM_0001")
    assert_agrees_with_dcm2niix(read(folder, "dicom"), folder, tmp_path)


@pytest.fixture
def series(tmp_path):
    """Four coronal slices at two times, with oblong pixels and a scale."""
    for place, time in product(range(4), range(2)):
        scan = pydicom.Dataset()
        scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.MRImageStorage, f"1.2.{place}.{time}"
        scan.SeriesInstanceUID, scan.AcquisitionTime = "1.2", ["235959", "000001"][time]
        scan.AcquisitionDate, scan.RescaleSlope, scan.RescaleIntercept = f"2020010{time + 1}", 2, -1
        scan.ImageOrientationPatient, scan.PixelSpacing = [1, 0, 0, 0, 0, -1], [3, 1]
        scan.ImagePositionPatient = [0, 2 * place, 10]
        pixels = BLOCK[:, place, :, time].T.astype(np.uint16, order="C")
        scan.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
        scan.save_as(tmp_path / f"{place}.{1 - time}", enforce_file_format=True)
    return tmp_path


def test_slices_are_placed_by_position_and_time(series):
    stream = read(series, "dicom")
    np.testing.assert_array_equal(stream.values, 2 * BLOCK[::-1, ::-1, ::-1].swapaxes(0, 2) - 1)
    assert stream.coordinates.tolist() == [4, 7, 10]


def other_series(path):
    scan = pydicom.dcmread(path)
    scan.SeriesInstanceUID = "1.3"
    scan.save_as(path)


@pytest.mark.parametrize(
    ("names", "damage", "message"),
    [
        ("1.0", Path.unlink, "taken 2 times, and others 1"),
        ("1.*", Path.unlink, "after 0.1 is 4.0 mm on"),
        ("*", Path.unlink, "no DICOM pictures"),
        ("2.1", other_series, "more than one series.*2.1"),
        *[
            ("3.1", lambda path, share=share: cut_short(path, share), "3.1 cannot be read")
            for share in (0, 0.25, 0.3, 0.6, 0.98)
        ],
    ],
)
def test_a_damaged_series_is_named(series, names, damage, message):
    for path in list(series.glob(names)):
        damage(path)
    with pytest.raises(InputError, match=message):
        read(series, "dicom").values[0]

"""From preprocessed scans to shuffled batches of slices, against writing PNG files and reading them back."""

import tempfile
import time
from pathlib import Path

import cv2
import nibabel
import numpy as np
from ovitad_plain import scan_case, write_pngs

from dembench.baselines.ovitad.slices import SliceStore, read_slices
from dembench.curation.synthetic.brains import draw_brain

BATCH, ROUNDS, EPOCHS = 64, 5, 40


def write_scans(folder, modality, count):
    """In float32 and RAS, as `preprocess` writes them, with the paper's 140 time points."""
    paths = [folder / f"{modality}{number}.nii" for number in range(count)]
    for number, path in enumerate(paths):
        image = nibabel.as_closest_canonical(draw_brain(number, 0.5, 0, modality=modality))
        voxels = image.get_fdata(dtype=np.float32)
        nibabel.save(
            nibabel.Nifti1Image(np.tile(voxels, 35) if voxels.ndim == 4 else voxels, image.affine), path
        )
    return paths


def through_pngs(scans, folder):
    files = [file for scan in scans for file in write_pngs(scan, folder)]
    return len(files), lambda rows: np.stack(
        [cv2.imread(str(files[at]), cv2.IMREAD_GRAYSCALE) for at in rows]
    )


def through_store(scans, _):
    store = SliceStore()
    count = sum(len(store.add(read_slices(scan_case(scan)).pixels)) for scan in scans)
    return count, store.reader(np.arange(count))


def timed(way, scans):
    """CPU seconds to make the slices and to read each once, and the slices."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        count, fetch = way(scans, Path(folder))
        made = time.process_time()
        for rows in np.array_split(np.random.default_rng(0).permutation(count), count // BATCH):
            fetch(rows)
        return (made - began, time.process_time() - made), fetch(np.arange(count))


def main():
    cv2.setNumThreads(1)
    for modality, count in ("T1", 24), ("fMRI", 2):
        with tempfile.TemporaryDirectory() as folder:
            scans, seconds = write_scans(Path(folder), modality, count), []
            for _ in range(ROUNDS):
                (theirs, expected), (ours, found) = timed(through_pngs, scans), timed(through_store, scans)
                assert np.array_equal(found, expected), "The pixels differ."
                seconds.append((theirs, ours))
        print(f"{modality}: {count} scans, {len(found)} slices, the same pixels. CPU ms for each scan:")
        for title, weights in (
            ("making and one epoch", (1, 1)),
            ("each further epoch", (0, 1)),
            (f"making and {EPOCHS} epochs", (1, EPOCHS)),
        ):
            theirs, ours = np.median(seconds, axis=0) @ weights * 1000 / count
            print(f"  {title:<22} PNG {theirs:8.1f}   dembench {ours:7.2f}   {theirs / ours:5.1f}x")


if __name__ == "__main__":
    main()

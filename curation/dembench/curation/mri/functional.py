"""The functional pipeline: motion, slice timing, smoothing, high-pass, and through the T1 to MNI space."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from dembench.core.arrays import Booleans, Floats
from dembench.core.model import Case
from dembench.curation.mri.anatomy import Anatomy, anatomy_of
from dembench.curation.mri.atlas import atlas_mask
from dembench.curation.mri.faults import ScanFault
from dembench.curation.mri.loading import open_scan
from dembench.curation.mri.motion import correct_motion
from dembench.curation.mri.pictures import motion_plot, overlay
from dembench.curation.mri.products import Product
from dembench.curation.mri.quality import of_its_t1
from dembench.curation.mri.registration import align
from dembench.curation.mri.settings import FunctionalSettings, TimingSettings
from dembench.curation.mri.temporal import correct_slice_times, highpass
from dembench.curation.mri.timing import settle_timing
from dembench.curation.mri.volumes import FUNCTIONAL, FWHM_PER_SIGMA, STRUCTURAL, Grid, Volume

_FEWEST_VOLUMES = 3
_CLEAR_OVERLAP = 0.88
_MEAN_SIGNAL = 10_000  # FSL's level; scanners' own units are arbitrary, and would tell the site


def functional(
    case: Case, t1: Case, settings: FunctionalSettings, timing_settings: TimingSettings
) -> Product:
    """Call it within `scratch`."""
    scan = open_scan(case)
    run = scan.volume(series=True)
    if run.values.shape[3] < _FEWEST_VOLUMES:
        raise ScanFault("few_volumes", f"The scan has {run.values.shape[3]} volumes, too few to filter.")
    timing = settle_timing(scan.timing(), timing_settings)
    anatomy = _anatomy(t1)
    run, motion = correct_motion(run.holding(run.values.astype(np.float32)))
    mean = run.holding(run.values.mean(axis=3))
    # Motion carries the outer slices in and out of view, and their series then measure nothing else.
    seen = mean.holding((run.values.min(axis=3) > 0).astype(np.float32))
    if timing.slice_phases is not None:
        run = run.holding(correct_slice_times(run.values, timing.slice_phases, timing.slice_axis))

    from_anatomy, overlap = _coregister(mean, anatomy)
    from_mni = from_anatomy @ anatomy.from_mni
    brain = anatomy.mask.averaged(FUNCTIONAL).values > 0.5
    kept = brain & (seen.sampled(FUNCTIONAL, from_mni).values > 0.5)
    if not kept.any():
        raise ScanFault("poor_registration", "The scan could not be aligned with its T1. Look at both.")
    series = _smoothed_series(run, seen, settings.fwhm_mm, apply_affine(from_mni, FUNCTIONAL.points(kept)))
    series = highpass(series, settings.highpass_sigma_seconds / timing.repetition_seconds)
    values = np.zeros((*FUNCTIONAL.shape, series.shape[1]), np.float32)
    values[kept] = series * (_MEAN_SIGNAL / series.mean())

    figures = of_its_t1(anatomy.figures) | {
        "volumes": series.shape[1],
        "repetition_seconds": timing.repetition_seconds,
        "slice_times_known": float(timing.slice_phases is not None),
        "mean_motion_mm": float(motion.framewise_mm.mean()),
        "shift_mm": motion.furthest_mm,
        "overlap": overlap,
        "coverage": float(kept.sum() / brain.sum()),
    }
    pictures = {
        "Brain mask on the T1": overlay(anatomy.head, anatomy.mask.values > 0.5),
        "Template's brain on the mean volume": overlay(mean.sampled(STRUCTURAL, from_mni), atlas_mask()),
        "Head motion": motion_plot(motion.shifts_mm, motion.turns_degrees, motion.framewise_mm),
    }
    return Product(Volume(values, FUNCTIONAL.affine), figures, pictures)


def _anatomy(t1: Case) -> Anatomy:
    try:
        return anatomy_of(t1)
    except ScanFault as fault:
        raise ScanFault("no_anatomy", f"Its T1 cannot be used. {fault}") from None


def _coregister(mean: Volume, anatomy: Anatomy) -> tuple[Floats, float]:
    """The 7 parameters from the T1's space to this scan's, and the Dice overlap of the brains where both are.

    The search starts from the centres of mass, which agree if most of the brain is in view. Failing that, it
    starts from the headers, which agree within a visit.
    """
    mask = mean.holding(_bright_part(mean))
    # ANTs needs axes at right angles, which a header need not have.
    fixed = mean.holding(mean.values * mask.values).sampled(Grid.around(mask.grid.points(mask.values), 3, 6))
    t1_mask = anatomy.native.holding((anatomy.native.values > 0.1).astype(np.float32))
    trials = []
    for centred in (True, False):
        try:
            to_anatomy = align(fixed, anatomy.native, "Similarity", centred=centred)
        except RuntimeError:  # from this start, the two do not meet
            continue
        theirs = t1_mask.sampled(mean.grid, to_anatomy).values > 0.5
        dice = 2 * (theirs & mask.values).sum() / (theirs.sum() + mask.values.sum())
        trials.append((np.linalg.inv(to_anatomy), float(dice)))
        if dice > _CLEAR_OVERLAP:
            break
    return max(trials, key=lambda trial: trial[1], default=(np.eye(4), 0.0))


def _bright_part(mean: Volume) -> Booleans:
    """An echo-planar scan shows little but the brain. What scalp it has is thin, and opening removes it."""
    bright = mean.values > 0.25 * np.percentile(mean.values, 98)
    parts = np.zeros(bright.shape, np.int32)
    if not ndimage.label(ndimage.binary_opening(bright, iterations=2), output=parts):
        raise ScanFault("no_brain", "No brain was found. Check that this is a functional scan of a head.")
    return np.asarray(ndimage.binary_fill_holes(parts == 1 + np.bincount(parts[parts > 0] - 1).argmax()))


def _smoothed_series(run: Volume, seen: Volume, fwhm_mm: float, points: Floats) -> Floats:
    """(points, time), from the voxels that were always in view."""
    indices = apply_affine(np.linalg.inv(run.affine), points).T

    def sampled(values: Floats) -> Floats:
        smooth = run.holding(values * seen.values).smoothed(fwhm_mm / FWHM_PER_SIGMA)
        return ndimage.map_coordinates(smooth.values, indices, order=1, mode="nearest")

    series = np.column_stack([sampled(values) for values in np.moveaxis(run.values, 3, 0)])
    return series / sampled(seen.values)[:, None]

"""Every call of ANTsPy. `ants_process.py` runs this in the Python of `tools.py`, which has no dembench.

Each line of its input names a step and a folder, in which it reads given.npz and writes found.npz.
"""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from typing import Any

import ants
import numpy as np

# ANTs repeats itself only with both of these, and ignores the seed that its Python functions take.
os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", ANTS_RANDOM_SEED="1")


def atropos(given: Mapping[str, Any]) -> Any:
    found = ants.atropos(*_images(given), i="Kmeans[3]", m="[0.1,1x1x1]", c="[3,0]", r=0)
    return [image.numpy() for image in found["probabilityimages"]]


def align(given: Mapping[str, Any]) -> Any:
    """Where each of `points` lands."""
    fixed, moving = _images(given)
    found = ants.registration(
        fixed,
        moving,
        str(given["kind"]),
        initial_transform=None if given["centred"] else "Identity",
        aff_iterations=(500, 200, 30),
        aff_shrink_factors=tuple(max(1, round(level_mm / min(fixed.spacing))) for level_mm in (8, 4, 3)),
        aff_smoothing_sigmas=(6, 3, 1),
        smoothing_in_mm=True,
        aff_random_sampling_rate=0.25,
    )
    transform = ants.read_transform(found["fwdtransforms"][0])
    return [transform.apply_to_point(point) for point in given["points"]]


def warp(given: Mapping[str, Any]) -> Any:
    """Shifts in millimetres."""
    found = ants.registration(*_images(given), "SyNOnly", syn_metric="mattes", reg_iterations=(40, 20, 0))
    return ants.image_read(found["fwdtransforms"][0]).numpy()


def _images(given: Mapping[str, Any]) -> list[Any]:
    """ANTs calls its space LPS. All that it is given is RAS, so all that it returns is RAS too."""
    return [
        ants.from_numpy(
            np.array(given[name], np.float32),
            origin=tuple(affine[:3, 3]),
            spacing=tuple(spacing),
            direction=affine[:3, :3] / spacing,
        )
        for name, affine, spacing in zip(
            ("first", "second"), given["affines"], given["spacings"], strict=True
        )
    ]


def _answer(step: str) -> None:
    try:
        with np.load("given.npz") as arrays:
            result = {"atropos": atropos, "align": align, "warp": warp}[step](arrays)
    except Exception as error:  # ANTs raises Exception itself
        np.savez("found.npz", failure=str(error), kind=type(error).__name__)
    else:
        np.savez("found.npz", result=result)


if __name__ == "__main__":
    tempfile.tempdir = os.curdir  # see `scratch`
    answers = os.dup(1)
    os.dup2(2, 1)  # whatever ANTs prints
    for line in sys.stdin:
        step, folder = json.loads(line)
        with chdir(folder):
            _answer(step)
        os.write(answers, b"done\n")

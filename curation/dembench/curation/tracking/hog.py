"""The 31-channel HOG of Felzenszwalb et al. (2010), with the conventions of dlib, which OpenFace calls."""

from functools import cache

import cv2
import numpy as np
from scipy import sparse

from dembench.core.arrays import Floats, Integers, Pixels

SIDE = 112  # of a face, in pixels
CELL = 8
CELLS = SIDE // CELL - 2  # along a side of the descriptor; the outer ring only normalises
CHANNELS = 31
HOG_VALUES = CELLS * CELLS * CHANNELS

_DIRECTIONS = 18
_TILES = SIDE // CELL + 1  # along a side. A tile lies between four cells' centres, and votes in those cells.
_CLIP, _EPSILON, _TEXTURE = 0.2, 1e-4, 0.2357


def face_hog(faces: Pixels) -> Floats:
    """From (faces, 112, 112, 3) RGB to (faces, 12, 12, 31).

    The channels are 18 directions, 9 orientations without sign, and the strength in each of 4 blocks.
    """
    tiles = np.stack([_tile_votes(face) for face in faces]).reshape(-1, _TILES, _TILES, _DIRECTIONS, 4)
    # Directions go first, so that every step below runs along long rows.
    corners = np.ascontiguousarray(tiles.transpose(4, 3, 1, 2, 0))
    cells = corners[0, :, 1:, 1:] + corners[1, :, 1:, :-1] + corners[2, :, :-1, 1:] + corners[3, :, :-1, :-1]
    unsigned = cells[:9] + cells[9:]
    energy = np.square(unsigned).sum(axis=0)
    blocks = 1 / np.sqrt(energy[:-1, :-1] + energy[:-1, 1:] + energy[1:, :-1] + energy[1:, 1:] + _EPSILON)
    votes = np.concatenate([cells[:, 1:-1, 1:-1], unsigned[:, 1:-1, 1:-1]])
    hog = np.zeros((CHANNELS, *votes.shape[1:]), np.float32)
    for number, scale in enumerate([blocks[1:, 1:], blocks[:-1, 1:], blocks[1:, :-1], blocks[:-1, :-1]]):
        clipped = (votes * np.ascontiguousarray(scale)).clip(0, _CLIP)
        hog[: len(votes)] += clipped
        hog[len(votes) + number] = _TEXTURE * clipped[:_DIRECTIONS].sum(axis=0)
    hog[: len(votes)] /= 2
    return np.ascontiguousarray(hog.transpose(3, 1, 2, 0))


def _tile_votes(face: Pixels) -> Floats:
    """For each tile and direction, the gradients' weight towards the tile's four corners."""
    planes = np.concatenate(cv2.split(face)).astype(np.float32).reshape(3, SIDE, SIDE)
    across, down = planes[:, 1:-1, 2:] - planes[:, 1:-1, :-2], planes[:, 2:, 1:-1] - planes[:, :-2, 1:-1]
    squares = across * across + down * down
    codes = across * 511 + down
    # A pixel's gradient is that of its steepest colour. A tie goes to the later one.
    square, code = squares[0], codes[0]
    for colour in (1, 2):
        cv2.copyTo(codes[colour], (squares[colour] >= square).view(np.uint8), code)
        np.maximum(square, squares[colour], out=square)
    first_rows, weights, columns = _layout()
    rows = first_rows + _direction_table().take(code.astype(np.intp).ravel(), mode="wrap")
    shape = _TILES**2 * _DIRECTIONS, len(rows)
    return np.asarray(sparse.csc_array((np.sqrt(square).ravel(), rows, columns), shape) @ weights)


@cache
def _direction_table() -> Integers:
    """The nearest direction of a gradient, at 511 across + down. Negative places count from the end."""
    across, down = np.mgrid[-255:256, -255:256].reshape(2, -1)
    angles = 2 * np.pi * np.arange(_DIRECTIONS // 2) / _DIRECTIONS
    # dlib rounds its unit vectors to four places, and gives a tie to the earlier of them.
    along = np.outer(across, np.cos(angles).round(4)) + np.outer(down, np.sin(angles).round(4))
    nearest = np.abs(along).argmax(axis=1)
    directions = nearest + _DIRECTIONS // 2 * (along[np.arange(len(along)), nearest] < 0)
    return np.asarray(np.roll(directions, -(len(directions) // 2)), np.uint8)


@cache
def _layout() -> tuple[Integers, Floats, Integers]:
    """For each inner pixel: its tile's first row, its bilinear weights, and where its column starts."""
    tile, share = np.divmod((np.arange(1, SIDE - 1) + 0.5) / CELL + 0.5, 1)
    shares = np.column_stack([1 - share, share])
    weights = np.einsum("ya,xb->yxab", shares, shares).reshape(-1, 4)
    first_rows = (tile[:, None] * _TILES + tile).ravel() * _DIRECTIONS
    return (
        first_rows.astype(np.int32),
        weights.astype(np.float32),
        np.arange(len(weights) + 1, dtype=np.int32),
    )

"""A drawn face that the real tracker can follow.

Shapes lie on a head whose half-width is 1, with x to the right, y down and z away from the camera.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dembench.core.arrays import Floats
from dembench.curation.synthetic.behaviour import Motion

type Colour = tuple[float, ...]
type Image = NDArray[Any]

_SUBPIXEL_BITS = 4
_CIRCLE = np.exp(2j * np.pi * np.arange(40) / 40)
_ACROSS = np.linspace(-1, 1, 17)
_ARCH = 1 - _ACROSS**2


@dataclass(frozen=True)
class Looks:
    skin: Colour
    hair: Colour
    iris: Colour
    shirt: Colour
    length: float  # of the head
    eye_gap: float
    eye_height: float
    mouth_width: float
    hairline: float

    @classmethod
    def draw(cls, random: np.random.Generator) -> Looks:
        def between(first: Colour, second: Colour) -> Colour:
            return _mix(first, second, random.random())

        return cls(
            skin=between((240, 203, 178), (128, 86, 62)),
            hair=between((28, 22, 20), (120, 104, 92)),
            iris=between((58, 36, 22), (56, 84, 104)),
            shirt=tuple(random.uniform(40, 160, 3).tolist()),
            length=random.uniform(1.27, 1.4),
            eye_gap=random.uniform(0.4, 0.45),
            eye_height=random.uniform(0.085, 0.105),
            mouth_width=random.uniform(0.32, 0.39),
            hairline=random.uniform(-0.95, -0.8),
        )


@dataclass(frozen=True)
class Scene:
    width: int
    height: int
    wall: Colour
    centre: tuple[float, float]  # pixels
    half_width: float  # of the head, in pixels

    @classmethod
    def draw(cls, random: np.random.Generator, width: int, height: int) -> Scene:
        centre = width * random.uniform(0.45, 0.55), height * random.uniform(0.46, 0.5)
        wall = tuple((random.uniform(150, 205) + random.uniform(-15, 15, 3)).tolist())
        return cls(width, height, wall, centre, height * random.uniform(0.23, 0.27))


def draw_frame(looks: Looks, scene: Scene, motion: Motion, frame: int) -> Image:
    """One RGB frame."""
    image = np.empty((scene.height, scene.width, 3), np.uint8)
    cv2.rectangle(image, (0, 0), (scene.width, scene.height), scene.wall, cv2.FILLED)
    body, head = _Pen(image, scene, np.zeros(3)), _Pen(image, scene, motion.head[frame])
    body.fill(_oval(0, 2.5, 2.0, 0.95), 0, looks.shirt)
    body.fill(_oval(0, 1.3, 0.52, 0.55), 0, _shade(looks.skin, 0.72))
    mouth_open = float(motion.mouth_open[frame])
    _draw_head(head, looks, mouth_open)
    image[:] = cv2.blur(image, (3, 3))  # softens the shading before the sharp features go on
    for side, raised in zip((-1, 1), motion.brows[frame], strict=True):
        _draw_eye(head, looks, side, float(motion.eyes_open[frame]), motion.gaze[frame])
        brow = side * looks.eye_gap + 0.24 * _ACROSS + 1j * (-0.43 - 0.06 * raised - 0.06 * _ARCH)
        head.fill(_between(brow, brow + 1j * (0.025 + 0.04 * _ARCH)), -0.62, _shade(looks.hair, 0.7))
    _draw_mouth(head, looks, mouth_open)
    return cv2.GaussianBlur(image, (3, 3), 0.7)


class _Pen:
    """Fills outlines, given as complex numbers, on a turned head."""

    def __init__(self, image: Image, scene: Scene, angles: Floats) -> None:
        self.image = image
        turn = cv2.Rodrigues(np.radians(angles))[0][:2].T * scene.half_width * 2**_SUBPIXEL_BITS
        self._centre, self._flat, self._away = np.array(scene.centre) * 2**_SUBPIXEL_BITS, turn[:2], turn[2]

    def pixels(self, outline: NDArray[Any], depth: float) -> NDArray[np.int32]:
        points = outline.view(np.float64).reshape(-1, 2).dot(self._flat)
        points += self._centre + depth * self._away
        return np.asarray(np.rint(points), np.int32)

    def fill(self, outline: NDArray[Any], depth: float, colour: Colour) -> None:
        cv2.fillPoly(self.image, [self.pixels(outline, depth)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_head(pen: _Pen, looks: Looks, mouth_open: float) -> None:
    skin = looks.skin
    pen.fill(_oval(0, -0.35, 1.1, looks.length - 0.2), 0.1, looks.hair)
    for side in (-1, 1):
        pen.fill(_oval(side, 0.02, 0.13, 0.26), 0.1, _shade(skin, 0.85))
    lower = _CIRCLE.imag.clip(0)
    height = np.where(_CIRCLE.imag > 0, looks.length + 0.1 * mouth_open, 0.2 - looks.hairline)
    face = _CIRCLE.real * (1 - 0.12 * lower**2) + 1j * _CIRCLE.imag * height
    for size, depth, light in ((1, -0.15, 0.86), (0.93, -0.25, 0.93), (0.82, -0.35, 1.0)):
        pen.fill(face * size, depth, _shade(skin, light))
    for side in (-1, 1):
        pen.fill(_oval(side * looks.eye_gap, -0.21, 0.28, 0.18), -0.55, _shade(skin, 0.84))
        pen.fill(_oval(side * 0.11, 0.12, 0.045, 0.28), -0.7, _shade(skin, 0.9))
    pen.fill(_oval(0, 0.37, 0.21, 0.1), -0.75, _shade(skin, 0.8))
    pen.fill(_oval(0, 0.29, 0.11, 0.11), -0.95, _shade(skin, 1.05))
    for side in (-1, 1):
        pen.fill(_oval(side * 0.1, 0.4, 0.05, 0.028), -0.8, _shade(skin, 0.35))


def _draw_eye(pen: _Pen, looks: Looks, side: int, opening: float, gaze: Floats) -> None:
    x, y, depth = side * looks.eye_gap, -0.19, -0.55
    lower = x + 0.19 * _ACROSS + 1j * (y + 0.65 * looks.eye_height * _ARCH)
    upper = lower - 1.65j * looks.eye_height * opening * _ARCH
    outline = _between(upper, lower)
    if opening > 0.05:
        before = pen.image.copy()
        pen.fill(_oval(x, y, 0.24, 0.16), depth, (236, 232, 226))
        for radius, colour in ((0.085, looks.iris), (0.038, (12, 10, 10))):
            pen.fill(_oval(x + 0.12 * gaze[0], y - 0.01 + 0.12 * gaze[1], radius, radius), depth, colour)
        # The lids cover everything of the eyeball that lies outside their outline.
        lids = np.full(before.shape[:2], 255, np.uint8)
        cv2.fillPoly(lids, [pen.pixels(outline, depth)], (0,), cv2.LINE_8, _SUBPIXEL_BITS)
        cv2.copyTo(before, lids, pen.image)
    pen.fill(_between(lower, lower + 0.004j), depth, _shade(looks.skin, 0.65))
    pen.fill(_between(upper - 0.018j * _ARCH, upper), depth, (34, 24, 22))


def _draw_mouth(pen: _Pen, looks: Looks, opening: float) -> None:
    line = looks.mouth_width * (1 - 0.1 * opening) * _ACROSS + 1j * (0.73 + 0.02 * _ARCH)
    top, bottom = line - 0.05j * opening * _ARCH, line + 0.2j * opening * _ARCH
    lips = _shade(_mix(looks.skin, (170, 60, 70), 0.5), 0.85)
    pen.fill(_between(top - 0.075j * _ARCH, bottom + 0.1j * _ARCH), -0.65, lips)
    pen.fill(_between(top, bottom), -0.65, (48, 18, 22))
    if opening > 0.15:
        pen.fill(_between(top, top + 0.06j * opening * _ARCH)[3:-3], -0.65, (225, 220, 210))


@lru_cache(64)  # most are the same in every frame
def _oval(x: float, y: float, half_width: float, half_height: float) -> NDArray[Any]:
    return np.asarray(x + half_width * _CIRCLE.real + 1j * (y + half_height * _CIRCLE.imag))


def _between(upper: NDArray[Any], lower: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([upper, lower[::-1]])


def _mix(first: Colour, second: Colour, share: float) -> Colour:
    return tuple(a + share * (b - a) for a, b in zip(first, second, strict=True))


def _shade(colour: Colour, light: float) -> Colour:
    return tuple(min(255, value * light) for value in colour)

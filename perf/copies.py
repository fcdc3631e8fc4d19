"""Harmless and clearly damaged copies of real clips, on which the gate is set and measured.

Sizes are in eye distances, the distance between the outer eye corners, so that they suit any clip.
"""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from dembench.curation import track_frames

# No person is in both sets.
TUNING = (
    *("grid_s1_bbaf2n.mpg", "grid_brbk7n.mpg", "grid_lbax4n.mpg", "grid_lbbc2a.mpg", "grid_lrwp9a.mpg"),
    *("grid_swiz3n.mpg", "opendbm_subj01.mp4", "openwillis_baseline.mp4", "pyfeat_single_face.mp4"),
    "jefapato_2s.mp4",
)
HELD_OUT = (
    *("grid_lwbsza.mpg", "grid_pwij3p.mpg", "grid_sbia1a.mpg", "grid_sbwe5n.mpg"),
    "opendbm_subj02.mp4",
)
EYES, MOUTH = [33, 263, 105, 334, 230, 450], [61, 291, 0, 17]


@dataclass(frozen=True)
class Original:
    frames: list[np.ndarray]  # RGB
    landmarks: np.ndarray
    fps: float

    @classmethod
    def read(cls, path: Path) -> Original:
        tracked = list(track_frames(path))
        with av.open(path) as container:
            frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        fps = round((len(tracked) - 1) / (tracked[-1].time - tracked[0].time))
        landmarks = [frame.landmarks[:, :2] for frame in tracked]
        if len(frames) < 2 * fps:  # too brief to be kept, so it plays forwards, backwards and forwards
            frames, landmarks = (each + each[-2:0:-1] + each for each in (frames, landmarks))
        return cls(frames, np.array(landmarks), fps)

    @property
    def eye(self) -> float:
        return float(np.median(np.linalg.norm(self.landmarks[:, 33] - self.landmarks[:, 263], axis=1)))

    @property
    def skin(self) -> list[float]:
        x, y = self.landmarks[0, 151].astype(int)
        return self.frames[0][y - 3 : y + 3, x - 3 : x + 3].mean(axis=(0, 1)).tolist()

    def each(self, change):
        return (change(frame) for frame in self.frames)

    def drawn_on(self, draw):
        return (draw(frame.copy(), points) for frame, points in zip(self.frames, self.landmarks, strict=True))


def write(path: Path, frames, fps: float, crf: int = 20, codec: str = "libx264") -> Path:
    with av.open(path, "w") as container:
        options = (
            {"crf": str(crf), "preset": "veryfast", "x264-params": "cpu-independent=1"}
            if codec == "libx264"
            else {"qmin": str(crf)}
        )
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
        for index, rgb in enumerate(frames):
            even = np.ascontiguousarray(rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2])
            if index == 0:
                stream.cctx.height, stream.cctx.width = even.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, format="rgb24")))
        container.mux(stream.encode())
    return path


def scaled(frame, factor):
    return cv2.resize(frame, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def moved(frame, x, y, zoom=1.0, degrees=0.0):
    matrix = cv2.getRotationMatrix2D((frame.shape[1] / 2, frame.shape[0] / 2), degrees, zoom)
    matrix[:, 2] += x, y
    return cv2.warpAffine(frame, matrix, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def noisy(frame, sigma):
    return cv2.add(frame, cv2.randn(np.empty(frame.shape, np.int16), (0,) * 3, (sigma,) * 3), dtype=cv2.CV_8U)


def covered(clip, landmarks, fill):
    """A box over some landmarks, in a colour, or filled by a function of what it hides."""

    def draw(frame, points):
        margin = 0.12 * clip.eye
        low, high = points[landmarks].min(axis=0) - margin, points[landmarks].max(axis=0) + margin
        box = np.s_[max(0, int(low[1])) : int(high[1]), max(0, int(low[0])) : int(high[0])]
        frame[box] = fill(frame[box]) if callable(fill) else fill
        return frame

    return clip.drawn_on(draw)


def pattern(patch):
    spots = np.random.default_rng(0).integers(30, 220, (7, 12, 3), np.uint8)
    return cv2.resize(spots, patch.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def masked(frame, points):
    outline = points[[197, 345, 361, 397, 378, 152, 149, 172, 132, 116]].astype(np.int32)
    cv2.fillPoly(frame, [outline], (150, 190, 220), cv2.LINE_AA)
    for left, right in ((123, 352), (213, 433), (138, 367)):  # pleats
        cv2.line(frame, *points[[left, right]].astype(int).tolist(), (125, 165, 195), 1, cv2.LINE_AA)
    return frame


def glasses(clip, *, dark):
    def draw(frame, points):
        for corners in ([33, 133], [362, 263]):
            lens = (
                points[corners].mean(axis=0).astype(int).tolist(),
                (int(0.28 * clip.eye), int(0.2 * clip.eye)),
            )
            cv2.ellipse(
                frame, *lens, 0, 0, 360, (20, 18, 22), -1 if dark else round(clip.eye / 25), cv2.LINE_AA
            )
        return frame

    return clip.drawn_on(draw)


def shaded_face(clip, outline, spared, change):
    def draw(frame, points):
        mask = np.zeros(frame.shape[:2], np.uint8)
        cv2.fillPoly(mask, [points[outline].astype(np.int32)], 255)
        cv2.fillPoly(mask, [points[spared].astype(np.int32)], 0)
        return cv2.copyTo(change(frame), mask, frame)

    return clip.drawn_on(draw)


def beard(clip, colour):
    hair = noisy(np.full_like(clip.frames[0], colour), 18)
    jaw, lips = [2, 425, 361, 397, 378, 152, 149, 172, 132, 205], [61, 39, 269, 291, 405, 17, 181]
    return shaded_face(clip, jaw, lips, lambda frame: cv2.addWeighted(frame, 0.2, hair, 0.8, 0))


def darker_skin(frame, points):
    """Everything darkens but the eyeballs and the teeth."""
    darker = cv2.convertScaleAbs(frame, alpha=0.4)
    spared = np.zeros(frame.shape[:2], np.uint8)
    openings = [33, 160, 158, 133, 153, 144], [263, 387, 385, 362, 380, 373], [78, 81, 311, 308, 402, 178]
    cv2.fillPoly(spared, [points[opening].round().astype(np.int32) for opening in openings], 255)
    return cv2.copyTo(cv2.convertScaleAbs(frame, alpha=0.7), spared, darker)


def slowed(clip, times):
    """The first part of the clip in slow motion: a person who barely moves."""
    for at in np.arange(len(clip.frames)) / times:
        yield cv2.addWeighted(clip.frames[int(at)], 1 - at % 1, clip.frames[int(at) + 1], at % 1, 0)


def shaken(clip, size):
    random = np.random.default_rng(0)
    return clip.each(lambda frame: moved(frame, *random.normal(0, size * clip.eye, 2)))


def beside(clip, other):
    height = len(clip.frames[0])
    for at, frame in enumerate(clip.frames):
        second = scaled(other.frames[at % len(other.frames)], 0.9 * clip.eye / other.eye)
        x, y = (other.landmarks[0, 1] * 0.9 * clip.eye / other.eye).tolist()
        yield np.hstack([frame, cv2.getRectSubPix(second, (int(3 * clip.eye), height), (x, y))])


def photograph(clip, change):
    return (change(clip.frames[len(clip.frames) // 3], at / clip.fps) for at in range(len(clip.frames)))


def harmless(clip):
    """Each name has frames, and any arguments of `write`."""
    eye, step = clip.eye, round(clip.fps / 15)
    return {
        "as it is": (clip.frames, {}),
        "mirrored": (clip.each(lambda frame: frame[:, ::-1]), {}),
        "trimmed": (clip.frames[round(0.3 * clip.fps) : -4], {}),
        "CRF 30": (clip.frames, {"crf": 30}),
        "eyes 55 pixels apart": (clip.each(lambda frame: scaled(frame, 55 / eye)), {"crf": 23}),
        "about 15 fps": (clip.frames[::step], {"fps": clip.fps / step}),
        "half as bright": (clip.each(lambda frame: cv2.convertScaleAbs(frame, alpha=0.5)), {}),
        "brighter": (clip.each(lambda frame: cv2.convertScaleAbs(frame, alpha=1.15)), {}),
        "grey": (clip.each(lambda frame: frame[..., [1, 1, 1]]), {}),
        "grain": (clip.each(lambda frame: noisy(frame, 5)), {"crf": 23}),
        "hand-held": (
            (
                moved(f, 0.1 * eye * np.sin(at / 4), 0.1 * eye * np.cos(at / 7))
                for at, f in enumerate(clip.frames)
            ),
            {},
        ),
        "5 Hz tremor": (
            (
                moved(f, 0.03 * eye * np.sin(10 * np.pi * at / clip.fps), 0)
                for at, f in enumerate(clip.frames)
            ),
            {},
        ),
        "drawn spectacles": (glasses(clip, dark=False), {}),
        "drawn dark beard": (beard(clip, 35), {}),
        "drawn white beard": (beard(clip, 205), {}),
        "darkened skin": (clip.drawn_on(darker_skin), {}),
        "slowed by half": (slowed(clip, 2), {}),
    }


def damaged(clip, other):
    eye, step = clip.eye, round(clip.fps / 5)
    return {
        "no face: upper body only": (
            clip.each(lambda frame: frame[int(clip.landmarks[0, 152, 1]) - 8 :]),
            {},
        ),
        "small: eyes 22 pixels apart": (clip.each(lambda frame: scaled(frame, 22 / eye)), {}),
        "second face": (beside(clip, other), {}),
        "blur: defocus": (clip.each(lambda frame: cv2.GaussianBlur(frame, (0, 0), 0.05 * eye)), {}),
        "blur: motion": (clip.each(lambda frame: cv2.blur(frame, (round(0.25 * eye), 1))), {}),
        "compression: CRF 48": (clip.frames, {"crf": 48}),
        "compression: MPEG-4 blocks": (
            clip.each(lambda frame: scaled(frame, min(1, 90 / eye))),
            {"crf": 31, "codec": "mpeg4"},
        ),
        "exposure: dark": (clip.each(lambda frame: cv2.convertScaleAbs(frame, alpha=0.12)), {}),
        "exposure: burnt": (clip.each(lambda frame: cv2.convertScaleAbs(frame, alpha=3, beta=60)), {}),
        "mouth: black box": (covered(clip, MOUTH, 0), {}),
        "mouth: skin-coloured box": (covered(clip, MOUTH, clip.skin), {}),
        "mouth: pattern": (covered(clip, MOUTH, pattern), {}),
        "mouth: surgical mask": (clip.drawn_on(masked), {}),
        "eyes: grey box": (covered(clip, EYES, 128), {}),
        "eyes: pattern": (covered(clip, EYES, pattern), {}),
        "eyes: sunglasses": (glasses(clip, dark=True), {}),
        "unstable: violent shake": (shaken(clip, 0.12), {}),
        "unstable: flashing to black": ((f * (at % 4 < 2) for at, f in enumerate(clip.frames)), {}),
        "photograph": (photograph(clip, lambda frame, _: frame), {}),
        "photograph: grain": (photograph(clip, lambda frame, _: noisy(frame, 4)), {}),
        "photograph: pan and zoom": (
            photograph(clip, lambda frame, time: moved(frame, 0.1 * eye * time, 0, 1 + 0.03 * time)),
            {},
        ),
        "5 fps": (clip.frames[::step], {"fps": clip.fps / step}),
        "5 fps, padded with repeats": (
            (clip.frames[at // step * step] for at in range(len(clip.frames))),
            {},
        ),
    }


def write_copies(clips: Path, names: tuple[str, ...], out: Path) -> list[tuple[Path, str, str, bool]]:
    """Each copy's file, the clip that it came from, what was done, and whether that is harmless."""
    made = []
    for at, name in enumerate(names):
        cv2.setRNGSeed(at)
        clip, other = Original.read(clips / name), Original.read(clips / names[at % 4 + (at < 4)])
        for is_harmless, copies in ((True, harmless(clip)), (False, damaged(clip, other))):
            for change, (frames, options) in copies.items():
                path = out / f"{len(made):03}.mp4"
                made.append((write(path, frames, **{"fps": clip.fps} | options), name, change, is_harmless))
    return made

"""A face cut out as OpenFace does for its HOG: level, of one size, and black around."""

from itertools import islice

import cv2
import numpy as np

from dembench.core.arrays import Floats, Pixels
from dembench.core.stream import Stream
from dembench.curation.tracking.head_pose import HEAD_LANDMARKS, HEAD_POINTS
from dembench.curation.tracking.hog import HOG_VALUES, SIDE, face_hog
from dembench.curation.tracking.tracker import track_pictures
from dembench.curation.video.picture import Picture
from dembench.curation.video.source import Video

# Where OpenFace puts the outer eye corners, by the median of five files that it wrote: 63 pixels apart, at
# row 30. Points are complex numbers, so that a turn with a scaling is one product.
_TEMPLATE = 63 * (HEAD_POINTS[:, 0] + 1j * (HEAD_POINTS[:, 1] - 0.024)) + SIDE / 2 + 30j
_LEAST_SQUARES = np.linalg.pinv(np.column_stack([_TEMPLATE, np.ones(len(_TEMPLATE))]))
# Face Mesh's outline, clockwise from the forehead.
_OUTLINE = np.array(
    [
        *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
        *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
    ]
)
_SUBPIXEL_BITS = 4
_FACES_AT_ONCE = 16


def aligned_face(picture: Picture, landmarks: Floats) -> Pixels:
    """(112, 112, 3) RGB. It is placed by landmarks that speech and blinks leave where they are."""
    points = np.ascontiguousarray(landmarks[:, :2], np.float32).view(np.complex64)[:, 0]
    turn, shift = (_LEAST_SQUARES @ points[HEAD_LANDMARKS]).tolist()
    face = picture.crop((turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag), SIDE)
    outline = ((points[_OUTLINE] - shift) * (2**_SUBPIXEL_BITS / turn)).view(np.float32).reshape(-1, 2)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.fillPoly(mask, [outline.astype(np.int32)], (1,), cv2.LINE_8, _SUBPIXEL_BITS)
    return cv2.copyTo(face, mask)


def video_hog(video: Video) -> Stream:
    """Each frame's HOG, in half precision, from one decode. A frame without a face is not valid."""
    times, valid, blocks = [], [], []
    # A picture is let go as soon as its face is cut out.
    faces = (
        (frame.time, aligned_face(picture, frame.landmarks) if frame.valid else None)
        for picture, frame in track_pictures(video.pictures(threads=1))
    )
    while batch := list(islice(faces, _FACES_AT_ONCE)):
        times += [time for time, _ in batch]
        valid += (seen := [face is not None for _, face in batch])
        blocks.append(np.zeros((len(batch), HOG_VALUES), np.float16))
        if any(seen):
            hog = face_hog(np.array([face for _, face in batch if face is not None]))
            blocks[-1][seen] = hog.reshape(-1, HOG_VALUES)
    return Stream(np.concatenate(blocks), np.array(times), np.array(valid), ())

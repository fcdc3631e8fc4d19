"""What `view` costs on a drawn face at 640x480 and 30 frames a second: for a file, and live."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from dembench.baselines import view
from dembench.baselines.viewing.session import KEPT_SECONDS, Session
from dembench.curation import track
from dembench.curation.settings import GateSettings
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.clips import write_video
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame

FPS, SECONDS, TIMED_SECONDS = 30, KEPT_SECONDS + 5, 5
ANALYSES_PER_SECOND = 5  # the most that the page asks for


def cpu_seconds(job, *given, **named) -> float:
    began = time.process_time()
    job(*given, **named)
    return time.process_time() - began


def main() -> None:
    random = np.random.default_rng(0)
    looks, scene = Looks.draw(random), Scene.draw(random, 320, 240)
    motion = Motion.draw(random, Habits(), SECONDS, FPS)
    small = [draw_frame(looks, scene, motion, frame) for frame in range(SECONDS * FPS)]
    with tempfile.TemporaryDirectory() as name:
        video, page = Path(name) / "clip.mp4", Path(name) / "page.html"
        write_video(video, (cv2.resize(frame, (640, 480)) for frame in small), FPS)
        tracking = cpu_seconds(track, video, video.with_suffix(".npz"), jobs=1)
        viewing = cpu_seconds(view, video, page, jobs=1)
        print(
            f"A page of {SECONDS} s: {viewing:.1f} CPU seconds, {viewing / tracking:.1f} times tracking "
            f"alone; {page.stat().st_size / 1e6 * 60 / SECONDS:.1f} MB a minute"
        )

    session, frames, analyses = Session(GateSettings(), None), [], []
    for number, frame in enumerate(small):
        picture = cv2.resize(frame[..., ::-1], (640, 480))
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
        frames.append(cpu_seconds(session.add, jpeg, str(number / FPS)))
        if number >= (SECONDS - TIMED_SECONDS) * FPS and number % (FPS // ANALYSES_PER_SECOND) == 0:
            analyses.append(cpu_seconds(session.analysis))
    cores = FPS * np.mean(frames) + ANALYSES_PER_SECOND * np.mean(analyses)
    print(
        f"Live: {1000 * np.mean(frames):.1f} ms a frame and {1000 * np.mean(analyses):.0f} ms an analysis of "
        f"the last {KEPT_SECONDS} s, which is {cores:.2f} of a core"
    )


if __name__ == "__main__":
    main()

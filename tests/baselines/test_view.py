import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from browser import chromium, opened
from click.testing import CliRunner
from scipy.spatial.transform import Rotation
from sequences_effect import resting_face
from videos import FPS, blank_frames, face_frames, landmarks, write

from dembench.baselines import live_view, view
from dembench.baselines.viewing import preview
from dembench.baselines.viewing.scoring import Scorer
from dembench.baselines.viewing.stability import REGIONS, stability_map
from dembench.benchmark import load_model, run
from dembench.cli.view_command import view as view_command
from dembench.core import InputError, Stream
from dembench.curation.gate.verdict import Verdict

SHORT = {"gate.min_seconds": 1}
NAME = "<img src=x onerror=alert(1)>.mp4" if sys.platform != "win32" else "clip.mp4"
# The box around what is drawn on a canvas, as shares of its sides.
INK = """id => {
  const { width, height } = byId(id), box = [1, 1, 0, 0];
  const pixels = byId(id).getContext("2d").getImageData(0, 0, width, height).data;
  for (let at = 0; at < width * height; at++) {
    const [r, g, b, a] = pixels.subarray(4 * at, 4 * at + 4);
    const x = (at % width) / width, y = at / width / height;
    if (id === "mesh" ? a > 0 : a === 255 && r > 220 && g < 60 && b < 50) {
      box.splice(0, 4, Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y));
    }
  }
  return box;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium("--use-fake-device-for-media-stream") as running:
        yield running


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """6 s, stored on its side, with nobody from 2.4 to 3.4 s and the face further right after that."""
    face = face_frames(60)
    frames = face + blank_frames(FPS) + tuple(np.roll(frame, 50, axis=1) for frame in face + face[:-6:-1])
    return write(
        tmp_path_factory.mktemp("view") / NAME, [np.rot90(frame, -1) for frame in frames], rotation=90
    )


@pytest.fixture(scope="module")
def fitted(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run(release, "tsmixer", folder, settings={"epochs": 2, "window_seconds": 2}, jobs=1)
    return folder


@pytest.fixture(scope="module")
def viewed(clip, fitted):
    return view(clip, clip.with_name("page.html"), run=fitted, settings=SHORT, jobs=1)


def seek(page, seconds):
    page.evaluate("time => seek(time)", seconds)
    page.wait_for_function("time => Math.abs(shown.now - time) < 0.01", arg=seconds)


def test_the_mesh_the_traces_and_the_gate_follow_the_video(browser, clip, viewed):
    tracked = landmarks(clip)[..., :2] / (320, 240)
    with opened(browser, viewed.page) as page:
        assert page.inner_text("h1") == NAME
        for seconds in (1, 5):
            seek(page, seconds)
            face = tracked[seconds * FPS]
            assert page.evaluate(INK, "mesh") == pytest.approx([*face.min(0), *face.max(0)], abs=0.006)
            width = page.evaluate("byId('traces').width")
            for chart in ("traces", "map"):
                assert page.evaluate(INK, chart)[0] * width == pytest.approx(
                    84 + (width - 84) * seconds / 6, abs=2
                )
            assert page.is_hidden("#verdict")
        assert page.evaluate("[video.videoWidth, video.videoHeight, shown.analysis.channels.length]") == [
            320,
            240,
            6,
        ]

        seek(page, 3)
        assert page.inner_text("#verdict") == "Left out: no face"
        assert page.evaluate(INK, "mesh") == [1, 1, 0, 0]
        page.click("#gated button")
        page.wait_for_function("() => shown.now < 2.4")
        page.click("#play")
        page.wait_for_function("() => shown.now > 2.5 && !video.paused")

        badge = page.inner_text(".score")
        assert f"p(dementia) = {viewed.score.probabilities['dementia']:.2f}" in badge
        assert "Research output, not a diagnosis. Calibrated" in badge
        assert "Synthetic data" in page.inner_text("main")


def test_gated_stretches_are_reported(viewed):
    ((start, end, code),) = viewed.gated
    assert (start, end, code) == (pytest.approx(2.3, abs=0.11), pytest.approx(3.5, abs=0.11), "no_face")


def test_the_score_is_the_one_that_the_model_gives_that_clip_in_a_release(cohort, release, fitted, tmp_path):
    row = next(iter(release.kept.values()))
    arguments = [cohort.parent / "videos" / f"{row.id}.mp4", "--run", fitted, "--out", tmp_path / "page.html"]
    done = CliRunner().invoke(view_command, [*map(str, arguments), "--set=gate.min_seconds=5", "--json"])
    (expected,) = load_model(fitted).predict_proba([release.case(row)])
    assert list(json.loads(done.stdout)["score"]["probabilities"].values()) == pytest.approx(expected)


def test_a_clip_that_the_gate_or_the_model_cannot_use_gets_no_score(clip, release, fitted, tmp_path):
    part = view(clip, tmp_path / "page.html", run=fitted, start=4, end=5, jobs=1)
    assert (part.seconds, part.score.probabilities) == (1, None)
    assert "gate.min_seconds is 10" in part.score.withheld
    brief = replace(release.case(next(iter(release.kept.values()))), spans=[(0, 1)])
    score = Scorer.of(fitted, 0).score(brief, Verdict(brief.spans, (), ()))
    assert score.probabilities is None
    assert "No whole window of 2 s" in score.withheld


def test_a_video_of_one_frame_without_a_face_still_gets_a_page(browser, tmp_path):
    found = view(write(tmp_path / "empty.mp4", blank_frames(1)), tmp_path / "page.html", jobs=1)
    with opened(browser, found.page) as page:
        assert page.inner_text("#verdict") == "Left out: no face"
        assert page.locator("#badges strong").all_inner_texts() == ["-"] * 6


def test_bad_input_is_refused_and_leaves_no_page(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(preview, "MAX_FRAMES", 20)
    for video, given, message in [
        (tmp_path / "absent.mp4", {}, "no such file"),
        (clip, {"run": tmp_path}, "is not a run"),
        (clip, {"start": 3, "end": 2}, "start must come first"),
        (clip, {"settings": {"gate.min_second": 1}}, "Did you mean"),
        (clip, {}, "--start and --end"),
        (clip, {"start": 1}, "too long"),
    ]:
        with pytest.raises(InputError, match=message):
            view(video, tmp_path / "page.html", **given)
    with pytest.raises(InputError, match=r"does not end in \.html"):
        view(clip, clip)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fps", [15, 60])
def test_the_stability_map_shows_the_part_that_moves_and_not_the_head(fps):
    time, face = np.arange(4 * fps) / fps, resting_face()
    points, wave = np.tile(face, (len(time), 1, 1)), np.sin(np.pi * time)[:, None]
    points[:, REGIONS["Jaw"], 1] += 0.1 * np.linalg.norm(face[263] - face[33]) * wave
    turns = Rotation.from_euler("y", 20 * wave, degrees=True).as_matrix()
    moved = (1 + 0.2 * wave[..., None]) * points @ turns.mT + 30 * wave[..., None]
    *others, jaw = stability_map(Stream(moved, time, time >= 0, ()), 30, (0, 4)).mean(axis=0)
    assert jaw == pytest.approx(0.2, rel=0.15)
    assert max(others) < 1e-3


def test_a_file_is_analysed_live_as_it_plays(browser, clip):
    with live_view(clip, end=2.4) as url, opened(browser, url) as page:
        page.evaluate("video.loop = true")  # so that a busy machine gets its frames too
        page.wait_for_function(
            "() => shown.analysis?.steps > 10 && shown.now > 1 && shown.edges.length > 1000"
        )
        face = landmarks(clip)[FPS, :, :2] / (320, 240)
        assert page.evaluate(INK, "mesh") == pytest.approx([*face.min(0), *face.max(0)], abs=0.06)
        assert page.is_hidden("#trouble")


def test_the_camera_is_analysed_live_and_a_refusal_is_explained(browser):
    with live_view() as url:
        with opened(browser, url, permissions=["camera"]) as page:
            page.wait_for_function("() => shown.analysis?.steps > 5")
            assert "no face" in page.inner_text("#gated")  # Chromium's stand-in camera shows a pattern
        with opened(browser, url, permissions=[]) as page:
            assert "The camera cannot be opened" in page.wait_for_selector("#trouble").inner_text()

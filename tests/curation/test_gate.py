"""The gate on real clips and altered copies of them, labelled a and never with a diagnosis."""

from dataclasses import replace
from pathlib import Path

import copies
import cv2
import numpy as np
import pytest
from releases import by_id, clip_list, stamps
from videos import write

from dembench.core import Release
from dembench.curation import Video, curate, publish
from dembench.curation.gate.probe import Probe
from dembench.curation.releasing.review import thumbnails
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame
from dembench.curation.tracking import relay
from dembench.curation.tracking.track_file import track_watched

SETTINGS = {"gate.min_seconds": 2}
CODES = {
    "no face": "no_face",
    "small": "face_too_small",
    "second face": "second_face",
    "blur": "blur",
    "compression": "compression",
    "exposure: dark": "underexposed",
    "exposure: burnt": "overexposed",
    "mouth": "mouth_covered",
    "eyes: grey": "eyes_covered",
    "eyes: sunglasses": "eyes_covered",
    "unstable": "unstable_tracking",
    "photograph": "still_photo",
    "5 fps": "low_frame_rate",
}


def curated(folder, clips, **settings):
    """`clips` gives each id its frames and any arguments for writing them, or a file."""
    rows = []
    for at, (key, clip) in enumerate(clips.items()):
        path = (
            clip
            if isinstance(clip, Path)
            else copies.write(folder / f"{at}.mp4", clip[0], **{"fps": 25} | clip[1])
        )
        rows.append(f'{path},a,s{at},"{key}"')
    listed = clip_list(folder, *rows, header="source,label,subject,id")
    return curate(listed, folder / "out", settings=SETTINGS | settings)


@pytest.fixture(scope="module")
def speakers(shared):
    names = "grid_sbia1a.mpg", "grid_sbwe5n.mpg"  # two people on one backdrop; no threshold was set on them
    return [copies.Original.read(shared / "clips" / name) for name in names]


@pytest.fixture(scope="module")
def altered(speakers, tmp_path_factory):
    return curated(
        tmp_path_factory.mktemp("altered"), copies.harmless(speakers[0]) | copies.damaged(*speakers)
    )


def test_harmless_copies_are_kept(altered, speakers):
    assert set(copies.harmless(speakers[0])) <= set(altered.kept)


@pytest.mark.parametrize(("damage", "code"), CODES.items())
def test_each_damage_is_refused_with_its_code_value_and_threshold(altered, damage, code):
    rows = [row for row in altered.recordings if row.id.startswith(damage)]
    assert rows
    for row in rows:
        found = row.evidence[code]
        assert found.threshold == altered.manifest.settings["gate"][found.setting.removeprefix("gate.")]
        assert (found.value < found.threshold) == found.setting.startswith("gate.min_")
        assert f"{found.setting} is {found.threshold:g}" in row.explanations[row.excluded.index(code)]


def test_a_new_threshold_or_a_decision_gates_again_without_decoding(altered, monkeypatch):
    folder, before = altered.root.parent, stamps(altered.root)
    monkeypatch.setattr(
        "dembench.curation.measuring.parallel_map", lambda _, items, **__: [1 / 0 for _ in items]
    )
    (folder / "mine.csv").write_text(
        "decision,id\nkeep,second face\nkeep,no face: upper body only\ndrop,grey"
    )
    settings = SETTINGS | {"gate.min_sharpness": 1, "gate.min_eye_pixels": 60}
    rows = by_id(curate(folder / "clips.csv", altered.root, settings=settings, decisions=folder / "mine.csv"))
    assert rows["blur: motion"].excluded == rows["second face"].excluded == ()
    assert rows["eyes 55 pixels apart"].excluded == ("face_too_small",)
    assert rows["no face: upper body only"].excluded == ("no_face",)
    assert rows["grey"].excluded == ("dropped",)
    assert stamps(altered.root) == before


def test_age_skin_beards_spectacles_and_stillness_are_no_faults(shared, tmp_path):
    names = (
        "grid_lwbsza.mpg",
        "grid_swiz3n.mpg",
        "grid_lbax4n.mpg",
        "opendbm_subj02.mp4",
        "openwillis_baseline.mp4",
        "openwillis_not_expressive.mp4",
    )
    release = curated(tmp_path, {name: shared / "clips" / name for name in names})
    assert [row.unusable for row in release.recordings] == [()] * len(names)


def test_a_person_who_sits_very_still_for_long_is_no_photograph(shared, tmp_path):
    frames = copies.Original.read(shared / "clips" / "openwillis_not_expressive.mp4").frames[35:]
    small = [copies.scaled(frame, 0.4) for frame in frames]
    (row,) = curated(tmp_path, {"still": (small + small[::-1], {"fps": 30})}).recordings
    assert row.unusable == ()


def test_no_span_crosses_a_cut_or_shows_another_person(speakers, tmp_path):
    first, second = (clip.frames + clip.frames[::-1] for clip in speakers)  # 6 s each
    fade = [
        cv2.addWeighted(a, 1 - at / 25, b, at / 25, 0)
        for at, (a, b) in enumerate(zip(first, second[:25], strict=False))
    ]
    shifted = [copies.moved(frame, 14, 4) for frame in first]
    blurred = [cv2.GaussianBlur(frame, (0, 0), 4) for frame in first[:50]]
    edits = {
        "cutaway": first + [np.full_like(first[0], 90)] * 50 + first,
        "interviewer": first + second[:75] + first,
        "jump cut": first + shifted,
        "dissolve": first + fade + second[25:90],
        "blurred part": first + blurred + first[50:],
        "two alike": first + second,
        "montage": [frame for at in range(0, 150, 25) for frame in (first, shifted)[at % 2][at : at + 25]],
    }
    release = curated(tmp_path, {key: (frames, {}) for key, frames in edits.items()})
    rows = by_id(release)
    expected = {
        "cutaway": [(0, 6), (8, 14)],
        "interviewer": [(0, 6), (9, 15)],
        "jump cut": [(0, 6), (6, 12)],
        "dissolve": [(0, 6)],
        "blurred part": [(0, 6), (8, 12)],
    }
    for key, spans in expected.items():
        assert not rows[key].excluded
        np.testing.assert_allclose(
            rows[key].spans, spans, atol=1.05 if key == "dissolve" else 0.3, err_msg=key
        )
    assert (rows["two alike"].excluded, rows["montage"].excluded) == (("several_people",), ("scene_cuts",))

    seen = release.case(rows["interviewer"]).stream("landmarks")
    assert not seen.valid[149:226].any()
    assert seen.valid[:145].all()
    assert seen.valid[230:].all()
    copy = publish(release.root, dry_run=True, include=["thumbnails"], allow_unchecked_faces=True)
    (shared,) = (
        row for row in Release.open(copy.folder).kept.values() if row.spans == rows["interviewer"].spans
    )
    assert np.isnan(np.load(copy.folder / shared.streams["landmarks"].path)["landmarks"][149:226]).all()
    picture = (copy.folder / "thumbnails" / f"{shared.id}.jpg").read_bytes()
    assert picture in [
        jpeg for time, jpeg in thumbnails(release.root, rows["interviewer"], 15) if not 6 <= time < 9
    ]


def test_a_head_that_is_turned_away_is_refused(tmp_path):
    random = np.random.default_rng(0)
    looks, scene, motion = (
        Looks.draw(random),
        Scene.draw(random, 320, 240),
        Motion.draw(random, Habits(), 3, 25),
    )
    turned = replace(motion, head=motion.head + np.array([0, 45, 0]))
    clips = {
        key: ([draw_frame(looks, scene, m, at) for at in range(75)], {})
        for key, m in (("a", motion), ("b", turned))
    }
    ahead, aside = curated(tmp_path, clips, **{"gate.max_yaw": 12}).recordings
    assert (ahead.excluded, aside.evidence["head_pose"].setting) == ((), "gate.max_yaw")


def test_several_cores_note_just_what_one_does(speakers, tmp_path, monkeypatch):
    monkeypatch.setattr(relay, "_MIN_FRAMES_PER_RUNNER", 100)
    frames = speakers[0].frames + speakers[0].frames[::-1]
    video = Video(copies.write(tmp_path / "v.mp4", frames * 3, 25))
    assert video.later_starts(2)
    one, two = (
        track_watched(video, tmp_path / "t.npz", Probe, jobs=jobs, progress=False)[1] for jobs in (1, 2)
    )
    np.testing.assert_equal(two, one)


def test_the_quantiser_is_the_one_that_the_encoder_was_given(speakers, tmp_path):
    options = {"qp": "37", "x264-params": "ipratio=1:pbratio=1"}
    for pixel_format, offset in (("yuv420p", 0), ("yuv420p10le", 12)):
        path = write(tmp_path / "v.mp4", speakers[0].frames[:5], pix_fmt=pixel_format, options=options)
        pictures = Video(path).pictures(quantisers=True)
        assert [picture.quantiser(np.s_[50:200, 90:250]) for picture in pictures] == [37 - offset] * 5

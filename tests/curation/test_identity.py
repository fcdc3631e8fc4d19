import importlib.util
from pathlib import Path

import copies
import cv2
import numpy as np
import onnx.parser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from releases import SHORT, by_id, clip_list, contents, faces
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from servers import Reply

from dembench.core import CheckFailed, InputError
from dembench.core.files import sha256
from dembench.curation import curate, review_flags
from dembench.curation.identity import face_models
from dembench.curation.identity.duplicates import duplicate_ties
from dembench.curation.identity.faces import face_ties
from dembench.curation.identity.fingerprint import Fingerprint
from dembench.curation.identity.groups import join

SETTINGS = {"gate.min_seconds": 2}


@pytest.fixture(scope="module")
def dlib_model():
    package = Path(importlib.util.find_spec("face_recognition_models").origin).parent
    return package / "models" / "dlib_face_recognition_resnet_model_v1.dat"


@pytest.fixture
def echo_model(tmp_path):
    """An ONNX model with SFace's input, whose embedding is that input."""
    text = """<ir_version: 7, opset_import: ["" : 11]>
    echo (float[1, 3, 112, 112] data) => (float[1, 37632] fc1) { fc1 = Flatten(data) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "echo.onnx")
    return tmp_path / "echo.onnx"


def groups(release):
    members = {}
    for row in release.recordings:
        members.setdefault(row.group, set()).add(row.id)
    return sorted(sorted(ids) for ids in members.values() if len(ids) > 1)


def test_copies_are_found_and_people_in_one_room_are_not(shared, tmp_path):
    clip = copies.Original.read(shared / "clips" / "opendbm_subj02.mp4")
    small = [copies.scaled(frame, 0.5) for frame in clip.frames]
    made = {
        "resized": (small, {"crf": 30}),
        "trimmed": (small[37:125], {}),
        "mirrored": ([frame[:, ::-1] for frame in small[10:]], {}),
        "cropped": ([frame[20:, 100:440] for frame in small[::2]], {"fps": 15}),
    }
    paths = [
        copies.write(tmp_path / f"{name}.mp4", frames, **{"fps": 30} | more)
        for name, (frames, more) in made.items()
    ]
    real = "opendbm_*", "grid_*", "pyfeat_*"
    paths += [path for pattern in real for path in sorted((shared / "clips").glob(pattern))]
    rows = (f"{path},{'ab'[at % 2]},s{at}" for at, path in enumerate(paths))
    release = curate(clip_list(tmp_path, *rows), tmp_path / "out", settings=SETTINGS)
    assert groups(release) == [
        ["cropped", "mirrored", "opendbm_subj02", "resized", "trimmed"],
        ["pyfeat_face_noface", "pyfeat_noface_face", "pyfeat_single_face"],
    ]
    assert any("mirrored" in tie.evidence for tie in release.ties if "mirrored" in (tie.a, tie.b))
    assert {flag.kind for flag in review_flags(release)} == {"conflicting_labels", "large_group"}


def test_a_still_excerpt_is_tied_to_the_lively_recording_that_it_looks_like():
    motion = np.random.default_rng(0).integers(-60, 60, (200, 9), np.int8)
    motion[50:110] = 1
    look = np.zeros((1, 8), np.float32)
    prints = {
        "whole": Fingerprint(look, motion, 0, 10),
        "excerpt": Fingerprint(look + 0.02, motion[50:110], 0, 3),
        "stranger": Fingerprint(look + 0.2, motion[50:110], 0, 3),
    }
    ties = duplicate_ties(prints, {key: key for key in prints})
    assert [(tie.a, tie.b) for tie in ties] == [("excerpt", "whole")]


def test_faces_join_one_person_under_two_names_or_none(shared, dlib_model, tmp_path):
    names = {
        "s1_bbaf2n": "p1",
        "s1_bbaf3s": "alias",
        "s1_bbaf4p": "",
        "sbia1a": "",
        "sbwe5n": "p2",
        "swiz3n": "p3",
    }
    rows = [f"{shared}/clips/grid_{name}.mpg,a,{subject},{name}" for name, subject in names.items()]
    clips, out = clip_list(tmp_path, *rows, header="source,label,subject,id"), tmp_path / "out"
    release = curate(clips, out, settings=SETTINGS, face_model=dlib_model)
    assert groups(release) == [["s1_bbaf2n", "s1_bbaf3s", "s1_bbaf4p"]]
    assert [by_id(release)[key].subject for key in ("s1_bbaf4p", "sbia1a")] == ["p1", "unnamed sbia1a"]
    assert "Faces were not checked" not in (out / "README.md").read_text()

    cached = next(out.glob(f".dembench/measured/*.{sha256(dlib_model)[:12]}.npz"))
    embedding = np.load(cached)["vectors"][0].tobytes()
    assert not any(embedding in content for content in contents(out).values())

    assert groups(curate(clips, out, settings=SETTINGS | {"identity.one_clip_per_person": True})) == groups(
        release
    )

    (tmp_path / "mine.csv").write_text("decision,id,other\ndifferent,p1,alias\ndifferent,p1,s1_bbaf4p")
    parted = curate(
        clips, tmp_path / "new", settings=SETTINGS, face_model=dlib_model, decisions=tmp_path / "mine.csv"
    )
    assert groups(parted) == [["s1_bbaf3s", "s1_bbaf4p"]]

    rows = [f"{row},{'test' if 'alias' in row else 'train'}" for row in rows]
    with pytest.raises(CheckFailed, match=r"alias \+ p1 \(train and test\).*\(face\)"):
        curate(
            clip_list(tmp_path, *rows, header="source,label,subject,id,split"),
            out,
            settings=SETTINGS,
            face_model=dlib_model,
        )


def test_without_a_face_model_every_row_needs_a_subject(tmp_path):
    rows = faces(tmp_path, 2)
    release = curate(clip_list(tmp_path, *rows), tmp_path / "out", settings=SHORT)
    assert "**Faces were not checked**, because the face model" in (release.root / "README.md").read_text()
    clips = clip_list(tmp_path, rows[0], "1.mp4,b,")
    with pytest.raises(
        InputError, match=r"no subject for 1.*subject column.*--face-model.*one_clip_per_person"
    ):
        curate(clips, tmp_path / "other")
    assert len(curate(clips, release.root, settings=SHORT | {"identity.one_clip_per_person": True}).kept) == 2


def test_sface_gets_an_aligned_rgb_face(echo_model):
    # Where OpenCV's source puts the eyes, the nose and the corners of the mouth.
    expected = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)])
    seen = cv2.transform(expected[None], cv2.getRotationMatrix2D((0, 0), -10, 1.3))[0] + (20, -10)
    rgb = np.zeros((160, 160, 3), np.uint8)
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (0, 255, 255)]
    for place, colour in zip(seen.round().astype(int).tolist(), colours, strict=True):
        cv2.circle(rgb, place, 5, colour, -1)
    key_points = seen[[0, 0, 1, 1, 2, 2, 3, 4]] + np.outer([-9, 9, -9, 9, 0, 0, 0, 0], [1, 0])
    given = face_models.named_model(echo_model).embed(rgb, key_points).reshape(3, 112, 112)
    xs, ys = expected.round().astype(int).T
    np.testing.assert_allclose(given[:, ys, xs].T / given.max(), np.array(colours) / 255, atol=0.01)


def test_a_file_that_is_no_face_model_is_refused(tmp_path):
    for name in ("junk.onnx", "junk.dat", "junk.txt"):
        (tmp_path / name).write_text("junk")
        with pytest.raises(InputError, match=name):
            face_models.named_model(tmp_path / name)


def test_the_default_model_is_downloaded_once_and_checked(site, echo_model, tmp_path, monkeypatch):
    monkeypatch.delenv("DEMBENCH_MODELS")
    monkeypatch.setenv("DEMBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", site.url)
    template = site.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    assert face_models.default_model(insist=False) is None
    assert (asked := len(site.requests))
    assert (face_models.default_model(insist=False), len(site.requests)) == (None, asked)

    path = f"/{face_models.SFACE_REPOSITORY}/resolve/main/{face_models.SFACE_FILE}"
    site.add(path, Reply(echo_model.read_bytes(), headers={"ETag": '"e"', "X-Repo-Commit": "a" * 40}))
    assert face_models.default_model(insist=True) is None
    monkeypatch.setattr(face_models, "SFACE_SHA256", sha256(echo_model))
    site.requests.clear()
    assert (face_models.default_model(insist=False).name, site.requests) == ("SFace", [])


def test_strangers_do_not_chain_as_the_corpus_grows():
    """In so few dimensions, one pair of strangers in 500 lies within the limit."""
    random = np.random.default_rng(0)
    people = random.normal(size=(1500, 60)).repeat(2, axis=0) + random.normal(0, 0.45, (3000, 60))
    people /= np.linalg.norm(people, axis=1, keepdims=True)
    ids = [str(at) for at in range(3000)]
    ties = face_ties(dict(zip(ids, people, strict=True)), {key: key for key in ids}, 1.128)
    group = np.array(list(join(ids, ((tie.a, tie.b) for tie in ties)).values()))
    assert connected_components(people @ people.T > 0.363)[0] < 10
    assert (group[::2] == group[1::2]).mean() > 0.99
    assert np.unique(group, return_counts=True)[1].max() <= 4


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=25))
def test_joining_agrees_with_scipy(pairs):
    _, parts = connected_components(
        coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(20, 20)), directed=False
    )
    assert join(range(20), pairs) == {at: int(np.flatnonzero(parts == parts[at])[0]) for at in range(20)}


def test_decisions_join_and_part_people_and_outlive_the_release(tmp_path):
    rows = [
        "0.mp4,a,p0,news",
        "1.mp4,a,p1,news",
        "2.mp4,a,p2,",
        "3.mp4,a,p3,",
        "=4.mp4,a,p4,tv",
        "5.mp4,a,p5,TV",
    ]
    clips = clip_list(tmp_path, *rows, header="source,label,subject,channel")
    assert groups(curate(clips, tmp_path / "out")) == [["0", "1"], ["5", "=4"]]
    (tmp_path / "decisions.csv").write_text("Decision;ID;Other\nDifferent;0;P1\nsame;2;3\ndrop;'=4;")
    for out in ("out", "new"):
        release = curate(clips, tmp_path / out, settings={"identity.ignore_channels": "tv"})
        assert (groups(release), by_id(release)["=4"].excluded) == ([["2", "3"]], ("dropped", "missing"))


def test_a_decision_that_other_ties_defeat_is_flagged(tmp_path):
    clips = clip_list(
        tmp_path, *(f"{at}.mp4,a,p{at},news" for at in range(3)), header="source,label,subject,channel"
    )
    (tmp_path / "decisions.csv").write_text("decision,id,other\ndifferent,0,1")
    release = curate(clips, tmp_path / "out")
    assert (groups(release), [flag.kind for flag in review_flags(release)]) == (
        [["0", "1", "2"]],
        ["still_joined"],
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("kep,one,", "is not keep, drop, same or different on line 2"),
        ("drop,onee,", "line 2: 'onee' is no id.*'one'"),
        ("same,one,", "line 2: same takes a second id"),
        ("keep,one,\ndrop,p1,", "line 3: an earlier row says keep"),
        ("different,one,two", "line 2: the clip list gives both one subject"),
    ],
)
def test_a_bad_decision_is_named(tmp_path, lines, message):
    (tmp_path / "decisions.csv").write_text(f"decision,id,other\n{lines}")
    with pytest.raises(InputError, match=rf"decisions\.csv.*{message}"):
        curate(clip_list(tmp_path, "one.mp4,a,p1", "two.mp4,a,p1"), tmp_path / "out")

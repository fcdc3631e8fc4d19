import os
import shutil
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from image_networks import WIDTH, saved, tiny_alexnet, tiny_vgg

from dembench.baselines import finetune
from dembench.baselines.icare.extraction.feature_sets import choose_sources, raw_products, read_features
from dembench.baselines.icare.extraction.image_network import build_network
from dembench.baselines.icare.extraction.raw import Extractor
from dembench.baselines.icare.extraction.skeleton import CHANNELS, OPENPOSE_JOINTS, skeleton_measures
from dembench.baselines.icare.extraction.sound import clean_sound, descriptors
from dembench.baselines.icare.extraction.spectrogram import _filters, mel_power, spectrogram_picture
from dembench.baselines.icare.extraction.weights import find_weights
from dembench.baselines.icare.fer2013 import EMOTIONS, read_fer2013
from dembench.baselines.icare.segments import BRANCHES
from dembench.core import Case, InputError, Stream
from dembench.core.stream import StreamFile
from dembench.curation.readers.openpose import JOINTS
from dembench.curation.synthetic.opensmile import DESCRIPTORS
from dembench.curation.tracking.track_file import track, track_streams
from dembench.curation.video.source import Video

SETS = [name for names in BRANCHES.values() for name in names]
IMAGENET = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def sound(samples, rate=16_000, start=0.0):
    times = start + np.arange(len(samples)) / rate
    return Stream(np.float32(samples)[:, None], times, np.ones(len(samples), bool), ("amplitude",))


def tone(hertz, seconds=1.0, rate=16_000):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def as_timm(tensors):
    renamed = {name: each for name, each in tensors.items() if name.startswith("features")}
    for old, new, shape in (
        ("classifier.0", "pre_logits.fc1", (4, 7, 7)),
        ("classifier.3", "pre_logits.fc2", (WIDTH, 1, 1)),
    ):
        renamed[f"{new}.weight"] = tensors[f"{old}.weight"].reshape(WIDTH, *shape)
        renamed[f"{new}.bias"] = tensors[f"{old}.bias"]
    return renamed


def as_vgg_face(tensors):
    layers = [
        f"conv{block}_{at + 1}" for block, count in enumerate((2, 2, 3, 3, 3), 1) for at in range(count)
    ]
    names = (f"{layer}.{part}" for layer in (*layers, "fc6", "fc7") for part in ("weight", "bias"))
    return dict(zip(names, tensors.values(), strict=True))


@pytest.mark.parametrize(
    ("make", "layout", "file", "last"),
    [
        (tiny_vgg, dict, "torchvision.pth", "fc7"),
        (tiny_vgg, as_timm, "timm.safetensors", "fc6"),
        (tiny_vgg, as_vgg_face, "vgg_face_dag.pth", "fc6"),
        (tiny_alexnet, dict, "alexnet.safetensors", "fc7"),
    ],
)
def test_each_layout_of_weights_gives_its_networks_own_output(tmp_path, make, layout, file, last):
    reference, side = make(), 224 if last == "fc6" else 227
    network = build_network(find_weights(saved(layout(reference.state_dict()), tmp_path / file)), last)
    pictures = np.random.default_rng(0).integers(256, size=(2, side, side, 3), dtype=np.uint8)
    inputs = (torch.tensor(pictures) / 255 - IMAGENET[0]) / IMAGENET[1]
    if layout is as_vgg_face:
        inputs = torch.tensor(pictures) - torch.tensor([129.186279, 104.762383, 93.593964])
    if last == "fc6":
        reference.classifier = reference.classifier[:2]
    expected = reference(inputs.permute(0, 3, 1, 2)).detach().numpy()
    assert expected.max() > 0.1
    np.testing.assert_allclose(network.embed(pictures), expected, rtol=2e-3, atol=1e-3 * expected.max())


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_unusable_weights_are_refused_and_run_no_code(tmp_path):
    tensors = tiny_vgg().state_dict()
    (tmp_path / "text.safetensors").write_text("not weights")
    (tmp_path / "text.pth").write_text("hello there")
    for name, message in {
        "missing.pth": "is missing",
        "vgg16": "names no weights",
        str(tmp_path / "text.safetensors"): "damaged",
        str(tmp_path / "text.pth"): "damaged",
        saved({"features.0.weight": Trap(tmp_path / "ran")}, tmp_path / "trap.pth"): "plain state dict",
        saved(dict(list(tensors.items())[2:]), tmp_path / "short.pth"): "neither VGG-16 nor AlexNet",
        saved(tensors | {"classifier.0.weight": torch.ones(WIDTH, 5)}, tmp_path / "odd.pth"): "neither",
    }.items():
        with pytest.raises(InputError, match=message):
            build_network(find_weights(name), "fc6")
    assert not (tmp_path / "ran").exists()
    weights = find_weights(saved(tensors, tmp_path / "changed.pth"))
    saved(tiny_alexnet().state_dict(), tmp_path / "changed.pth")
    with pytest.raises(InputError, match="has changed since"):
        weights.tensors()


def test_skeleton_measures_follow_the_joints_names():
    places = {
        "Nose": (0, 0),
        "RShoulder": (-50, 40),
        "LShoulder": (50, 40),
        "REye": (-6, -5),
        "LEye": (6, -5),
    }
    joints = np.full((2, len(JOINTS), 2), np.nan)
    for name, place in (places | {"REar": (-15, 0), "LEar": (15, 0), "LWrist": (30, 40)}).items():
        joints[0, JOINTS.index(name)] = place
    seen, unseen = skeleton_measures(joints[:, OPENPOSE_JOINTS])
    expected = {"shoulder_distance": 100, "eye_distance": 12, "ear_distance": 30, "left_hand_to_nose": 50}
    expected |= {"right_hand_to_nose": np.nan, "right_hand_visible": 0, "left_hand_visible": 1}
    assert dict(zip(CHANNELS, seen, strict=True)) == pytest.approx(expected, nan_ok=True)
    assert np.isnan(unseen).all()


def test_the_spectrogram_has_the_papers_frames_and_slaneys_bands():
    samples = np.random.default_rng(0).normal(size=4000)
    window = torch.hann_window(512, dtype=torch.float64)
    spectra = torch.stft(
        torch.tensor(samples), 512, 256, window=window, pad_mode="constant", return_complex=True
    )
    np.testing.assert_allclose(mel_power(samples), _filters() @ spectra.abs().numpy() ** 2, rtol=1e-8)
    np.testing.assert_allclose(_filters()[80:].sum(axis=1) * 16_000 / 512, 1, rtol=0.05)
    for hertz, mels in ((1000, 15), (6400, 42)):  # of the 45.25 up to 8 kHz
        power = mel_power(tone(hertz))
        assert power.mean(axis=1).argmax() == pytest.approx(129 * mels / 45.25 - 1, abs=0.6)
        picture = spectrogram_picture(power, 227)
        assert picture[:, 100, 1].argmax() == pytest.approx(227 * (1 - mels / 45.25), abs=3)
        assert picture[-1, 100].tolist() == [68, 1, 84]  # where viridis starts


def test_descriptors_are_opensmiles_130_on_the_recordings_clock():
    samples = np.concatenate([np.zeros(22_050), sum(tone(200 * n, 0.5, 44_100) / n for n in (1, 2, 3))])
    found = descriptors(clean_sound(sound(samples, 44_100, start=7), denoise=False))
    assert found.channels == DESCRIPTORS
    np.testing.assert_allclose(found.coordinates, 7 + np.arange(len(found)) / 100, atol=1e-6)
    pitch = found.values[:, 0]
    assert not pitch[:35].any()
    assert np.median(pitch[60:]) == pytest.approx(200, rel=0.02)
    assert found.coordinates[found.values[:, 65].argmax()] == pytest.approx(7.5, abs=0.06)


def test_denoising_brings_noisy_speech_closer_to_the_clean(shared):
    audio = StreamFile("grid_lbax4n.mpg", format="audio").open(shared / "clips")
    speech = clean_sound(audio, denoise=False).values[:, 0]
    noisy = speech + np.random.default_rng(0).normal(0, speech.std(), len(speech))
    cleaned = clean_sound(sound(noisy), denoise=True).values[:, 0]
    assert np.corrcoef(speech, noisy)[0, 1] < 0.72 < 0.85 < np.corrcoef(speech, cleaned)[0, 1]
    assert not clean_sound(sound(np.zeros(8000)), denoise=True).values.any()


@pytest.mark.parametrize(
    ("streams", "allowed", "expected"),
    [
        (
            [["gaze", "video"]] * 3 + [["video"]],
            "auto",
            {"gaze": "precomputed", "skeleton": "raw", "fc6": "raw"},
        ),
        ([["gaze", "video"]] * 4, "precomputed", {"gaze": "precomputed"}),
        ([["descriptors", "audio"]] + [["audio"]] * 3, "auto", {"descriptors": "raw", "fc7": "raw"}),
        ([["descriptors", "audio"]] * 4, "raw", {"descriptors": "raw", "fc7": "raw"}),
        ([["descriptors", "audio"]] + [["descriptors"]] * 4, "auto", {"descriptors": "precomputed"}),
    ],
)
def test_each_set_has_one_source(streams, allowed, expected):
    assert choose_sources(streams, SETS, allowed) == expected


def raw_case(root, path, window):
    files = {
        name: StreamFile(path.name, format=name, external=True, window=window) for name in ("video", "audio")
    }
    return Case("a", files, root, data=path.parent)


def extractor_for(case, folder, names=SETS):
    sources = choose_sources([case.streams], names, "raw")
    weights = {
        "fc6": find_weights(saved(tiny_vgg().state_dict(), folder / "faces.safetensors")),
        "fc7": find_weights(saved(tiny_alexnet().state_dict(), folder / "sounds.pth")),
    }
    return sources, Extractor(raw_products(sources), weights, 10, True, "cpu")


def test_a_raw_recording_is_decoded_once_over_its_window_and_cached(shared, tmp_path, monkeypatch):
    case, decodes = raw_case(tmp_path, shared / "clips" / "grid_lbax4n.mpg", (1.0, 1.6)), []
    sources, extractor = extractor_for(case, tmp_path)
    pictures = Video.pictures
    monkeypatch.setattr(
        Video, "pictures", lambda video, **more: decodes.append(video) or pictures(video, **more)
    )
    streams, errors = read_features(case, sources, extractor)
    assert (errors, [(each.start, each.end) for each in decodes]) == ([], [(1.0, 1.6)])
    shapes = {name: stream.values.shape for name, stream in streams.items()}
    assert shapes.pop("descriptors")[1] == 130
    widths = {"action_units": 17, "action_unit_presence": 18, "head_pose": 6, "gaze": 2, "skeleton": 7}
    assert shapes == {name: (15, width) for name, width in widths.items()} | {
        "fc6": (7, WIDTH),
        "fc7": (3, WIDTH),
    }
    assert all(1 - 1e-5 <= each.coordinates[0] < each.coordinates[-1] < 1.6 for each in streams.values())
    assert all(each.valid.all() for each in streams.values())
    assert np.ptp(streams["fc6"].values, axis=0).any()

    read_features(case, sources, replace(extractor, products=extractor.products - {"skeleton"}))
    assert len(decodes) == 1
    sparser = replace(extractor, face_rate=2)
    assert sparser.fill_cache([case], 1, False) == []  # in a worker, so reading needs no decode here
    again, _ = read_features(case, sources, sparser)
    assert (len(decodes), len(again["fc6"])) == (1, 2)
    assert sorted(extractor.stand_ins())[-2:] == [
        "faces.safetensors stands in for VGG-Face.",
        "faces.safetensors was not fine-tuned on FER2013, as `dembench finetune` would do.",
    ]


def test_a_stored_track_gives_what_its_video_does_within_its_spans(shared, tmp_path):
    clip = shared / "clips" / "grid_lbax4n.mpg"
    track(Video(clip, 0, 0.4), tmp_path / "track.npz", jobs=1)
    cases = raw_case(tmp_path, clip, (0, 0.4)), Case("b", track_streams("track.npz"), tmp_path, [(0, 0.19)])
    sources = choose_sources([cases[1].streams], SETS, "auto")
    extractor = Extractor(raw_products(sources), {}, 30, True, "cpu")
    filmed, stored = (read_features(case, sources, extractor)[0] for case in cases)
    assert list(stored) == ["action_units", "action_unit_presence", "head_pose", "gaze"]
    assert all(stream.valid.tolist() == [True] * 5 + [False] * 5 for stream in stored.values())
    for name in ("head_pose", "gaze"):
        np.testing.assert_allclose(stored[name].values[:5], filmed[name].values[:5], atol=1e-5)


def test_the_skeleton_agrees_with_mediapipe_and_a_silent_video_keeps_its_pictures(shared, tmp_path):
    case = raw_case(tmp_path, shared / "clips" / "intel_asl_book.mkv", (1.0, 1.3))
    streams, errors = read_features(case, *extractor_for(case, tmp_path, ["skeleton", "descriptors"]))
    # Medians over these frames from MediaPipe Pose 0.10.21, in pixels.
    expected = [133.6, 27.0, 49.7, 125.1, 113.7, 1, 1]
    np.testing.assert_allclose(np.median(streams["skeleton"].values, axis=0), expected, rtol=0.06, atol=0.01)
    assert len(errors) == 1
    assert "no sound track" in errors[0]


def test_a_video_without_a_face_gives_no_features(shared, tmp_path):
    case = raw_case(tmp_path, shared / "clips" / "intel_bottles.mp4", (0, 0.3))
    assert read_features(case, *extractor_for(case, tmp_path, BRANCHES["video"])) == ({}, [])


def test_a_missing_extra_stops_the_run_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensmile", None)
    with pytest.raises(InputError, match=r"pip install '.\[opensmile\]'"):
        Extractor(frozenset({"descriptors"}), {}, 30, False, "cpu").check_tools()


@pytest.fixture
def fer2013(tmp_path):
    """Dark pictures are angry and bright ones happy."""
    random, lines = np.random.default_rng(0), ["emotion,pixels,Usage"]
    for number in range(12):
        label, part = 3 * (number % 2), "train" if number < 8 else "test"
        picture = random.integers(60, size=(48, 48), dtype=np.uint8) + 60 * label
        lines.append(
            f"{label},{' '.join(map(str, picture.ravel()))},{'Training' if number < 8 else 'PublicTest'}"
        )
        (folder := tmp_path / "fer" / part / EMOTIONS[label]).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(folder / f"{number}.png", picture)
    (tmp_path / "fer2013.csv").write_text("\n".join(lines))
    return tmp_path / "fer2013.csv"


def test_fer2013_reads_alike_from_its_table_and_its_folders(fer2013):
    for rows, files in zip(read_fer2013(fer2013), read_fer2013(fer2013.with_name("fer")), strict=True):
        order = np.argsort(rows.labels, kind="stable")
        assert rows.labels[order].tolist() == files.labels.tolist()
        assert sorted(map(bytes, rows.pictures)) == sorted(map(bytes, files.pictures))
    shutil.rmtree(fer2013.with_name("fer") / "train" / "happy")
    with pytest.raises(InputError, match="fewer than two emotions"):
        read_fer2013(fer2013.with_name("fer"))
    for row in ("3,1 2 3,Training", f"7,{'0 ' * 2304},Training", f"3,{'256 ' * 2304},Training", "3"):
        fer2013.write_text(f"emotion,pixels,Usage\n{row}")
        with pytest.raises(InputError, match="line 2"):
            read_fer2013(fer2013)


def test_fine_tuning_learns_and_its_file_gives_embeddings(fer2013, tmp_path):
    before = tiny_alexnet().state_dict()
    settings = {"weights": saved(before, tmp_path / "base.safetensors"), "batch_size": 4, "epochs": 12}
    done = finetune(fer2013, tmp_path / "tuned.safetensors", settings=settings | {"learning_rate": 0.005})
    assert (done.pictures, done.test_accuracy) == (8, 1.0)
    after = safetensors.torch.load_file(done.weights)
    assert all(not torch.equal(after[name], before[name]) for name in before)
    assert all(
        torch.equal(each, before[name])
        for name, each in safetensors.torch.load_file(settings["weights"]).items()
    )
    assert build_network(find_weights(str(done.weights)), "fc6").is_fine_tuned
    assert not list(tmp_path.glob(".*"))
    with pytest.raises(InputError, match="exists already"):
        finetune(fer2013, done.weights, settings=settings)

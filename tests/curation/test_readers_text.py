"""OpenFace, openSMILE and OpenPose, against pandas and against what the real tools write."""

import json
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dembench.core import InputError
from dembench.core.stream import StreamFile
from dembench.curation.readers import number_table
from dembench.curation.readers.openface import openface_streams
from dembench.curation.readers.openpose import JOINTS
from dembench.curation.readers.plain_block import Irregular, PlainBlock

TABLE = """frame, face_id, timestamp, confidence, success, AU01_r, AU02_r, AU01_c
1, 0, 0.000, 0.98, 1, 0.25, 1.50, 0.00
2, 0, 0.040, 0.03, 0, 0.00, 0.00, 0.00
3, 0, 0.080, 0.98, 1, 0.75, 2.50, 1.00
"""
UNITS = [[0.25, 1.5], [np.nan, np.nan], [0.75, 2.5]]


def read(path, format, array="", window=None, **options):
    return StreamFile(path.name, array, format=format, window=window, options=options).open(path.parent)


def units(folder, text, **given):
    (folder / "face.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(folder / "face.csv", "openface", "action_units", **given)


def test_real_openface_files_agree_with_pandas(shared, monkeypatch):
    monkeypatch.setattr(number_table, "_BLOCK_BYTES", 200_000)
    paths = sorted((shared / "features/openface").glob("*.csv"))
    assert len(paths) == 5
    for path in paths:
        table = pd.read_csv(path, skipinitialspace=True)
        assert len(openface_streams(path)) == 5
        for name, width in (
            ("action_units", 17),
            ("action_unit_presence", 18),
            ("head_pose", 6),
            ("gaze", 6),
        ):
            stream = read(path, "openface", name)
            assert len(stream.channels) >= width
            np.testing.assert_array_equal(stream.values, table[list(stream.channels)].to_numpy("float32"))
            np.testing.assert_array_equal(stream.coordinates, table["timestamp"])
        points = read(path, "openface", "openface_landmarks", window=(0.05, 0.09))
        expected = table.query("0.05 <= timestamp < 0.09")[["x_30", "y_30"]]
        np.testing.assert_array_equal(points.values[:, 30], expected.to_numpy("float32"))


@given(st.data())
def test_a_plain_block_gives_any_cells(data):
    width, lines = data.draw(st.integers(1, 60)), data.draw(st.integers(1, 9))
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    cells = [
        [f"{' ' * random.integers(3)}{x:.{random.integers(9)}f}" for x in random.normal(0, 99, width)]
        for _ in range(lines)
    ]
    text = "".join(",".join(row) + data.draw(st.sampled_from(["\n", "\r\n"])) for row in cells) + "1,2"
    columns = data.draw(st.lists(st.integers(0, width - 1), min_size=1, max_size=8))
    rows = np.flatnonzero(random.random(lines) < 0.7)
    found = PlainBlock(text.encode(), ",", width).numbers(rows, columns)
    np.testing.assert_array_equal(found, np.array(cells, float)[rows][:, columns])


def test_a_cell_that_moved_to_another_line_is_noticed():
    with pytest.raises(Irregular):
        PlainBlock(b"1,2\n3,4,5,6\n", ",", 3)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(" ", "").rstrip(),
        TABLE.replace(" ", "  ").replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "\ufeff" + TABLE + "# checked\n",
        "Visité\n\n" + TABLE.replace("\n", "\n,,,,,,,\n\n"),
        TABLE.replace(", ", ";").replace(".", ","),
        '"' + TABLE.replace(", ", '","').replace("\n", '"\n"')[:-1],
        TABLE.replace("\n3,", f"\n{TABLE.splitlines()[0]}\n3,"),
        TABLE.replace("0, 0.00, 0.00,", "1, -nan(ind), ,"),
    ],
)
@pytest.mark.parametrize("block_bytes", [20, 2000])  # less than a line, and all of them
def test_failed_frames_are_masked_however_the_file_was_saved(tmp_path, monkeypatch, text, block_bytes):
    monkeypatch.setattr(number_table, "_BLOCK_BYTES", block_bytes)
    stream = units(tmp_path, text)
    np.testing.assert_array_equal(stream.values, UNITS)
    assert (stream.valid.tolist(), stream.coordinates.tolist()) == ([True, False, True], [0, 0.04, 0.08])
    assert (stream.channels, stream.values.dtype) == (("AU01_r", "AU02_r"), np.float32)


def test_openface_on_a_folder_of_pictures_is_timed_by_frame(tmp_path):
    text = TABLE.replace("0.040", "0.000").replace("0.080", "0.000").replace("\n3,", "\n5,")
    stream = units(tmp_path, text, fps=10, window=(0.1, 1))
    assert stream.coordinates.tolist() == [0.1, 0.4]
    np.testing.assert_array_equal(stream.values, UNITS[1:])
    assert units(tmp_path, "face, confidence, AU01_r\n0, 0.9, 2.0\n").values.tolist() == [[2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE[:-12], "line 4: 7 cells"),
        (TABLE.replace("0.75", "high"), "line 4: AU01_r is 'high'"),
        (TABLE.replace("\n2,", "\n#REF!,"), "line 3: frame is '#REF!'"),
        (TABLE.replace("0.040", ""), "line 3: the row has no time"),
        (TABLE.replace("0.080", "0.020"), "line 4: time does not go on"),
        (TABLE.replace("2, 0, 0.040", "1, 1, 0.000"), "several faces"),
        (TABLE.replace("AU02_r", "AU01_r"), "more than one column"),
        (TABLE.replace("_r", "_c"), "no columns for 'action_units'"),
        (TABLE.splitlines()[0], "no rows"),
        ("", "not an OpenFace CSV"),
        (TABLE.encode("utf-16"), "not UTF-8"),
        (TABLE.encode().ljust(9000, b"\n") + b"4, 0, 1, 1, 1, \xff, 0, 0\n", "not UTF-8"),
    ],
    ids=range(12),
)
def test_a_bad_openface_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"face.csv.*{message}"):
        units(tmp_path, text)


def test_the_streams_on_offer_come_from_the_header_alone(tmp_path):
    (tmp_path / "face.csv").write_text(TABLE + "damaged")
    assert openface_streams(tmp_path / "face.csv") == ["action_units", "action_unit_presence"]


def write_hog(path, values, faces):
    heads = (struct.pack("<3if", 12, 12, 31, 1 if face else -1) for face in faces)
    path.write_bytes(
        b"".join(head + row.astype("<f4").tobytes() for head, row in zip(heads, values, strict=True))
    )
    return path


def test_hog_is_mapped_and_masked(tmp_path):
    values, faces = np.random.default_rng(0).random((300, 4464), np.float32), np.arange(300) % 7 > 0
    path = write_hog(tmp_path / "face.hog", values, faces)
    assert path.stat().st_size == 300 * 17_872
    read(path, "hog")
    tracemalloc.start()
    stream = read(path, "hog", window=(0.3, 99), fps=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 5
    np.testing.assert_array_equal(stream.values, values[3:])
    np.testing.assert_array_equal(stream.valid, faces[3:])
    assert stream.coordinates[:2].tolist() == [0.3, 0.4]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-4], "middle of frame 2"),
        (lambda content: b"", "does not begin"),
        (lambda content: content[:17_872] + bytes(17_872), "frame 2 has another size"),
    ],
)
def test_a_damaged_hog_file_is_named(tmp_path, damage, message):
    path = write_hog(tmp_path / "face.hog", np.ones((2, 4464)), [True, True])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"face.hog.*{message}"):
        read(path, "hog")


def test_what_opensmile_writes_is_read_alike_from_csv_and_a_rerun_arff(shared, tmp_path):
    import opensmile
    from opensmile.core.lib import OpenSMILE

    sound = shared / "features/audio/fsdd_seven_three_16k.wav"
    config = Path(opensmile.__file__).parent / "core/config"
    files = {"Csv": tmp_path / "lld.csv", "Arff": tmp_path / "lld.arff"}
    (tmp_path / "sink.inc").write_text(
        "".join(
            f"[componentInstances:cComponentManager]\ninstance[{kind}].type=c{kind}Sink\n"
            f"[{kind}:c{kind}Sink]\nreader.dmLevel=lld;lld_de\nfilename={path}\ninstanceName=unknown\n"
            f"append={int(kind == 'Arff')}\nnumber=0\n"
            for kind, path in files.items()
        )
    )
    options = {
        "source": str(config / "shared/standard_wave_input.conf.inc"),
        "sink": str(tmp_path / "sink.inc"),
        "filename": str(sound),
    }
    for _ in range(2):
        smile = OpenSMILE()
        smile.initialize(str(config / "is09-13/IS13_ComParE.conf"), options, loglevel=0)
        smile.run()
        smile.free()
    expected = pd.read_csv(tmp_path / "lld.csv", sep=";")
    assert (tmp_path / "lld.arff").read_text().count("unknown") == 2 * len(expected)
    assert expected["frameTime"].duplicated().sum() == 1
    expected = expected[:-1]
    for path in files.values():
        stream = read(path, "opensmile")
        assert stream.channels == tuple(expected.columns[2:])
        assert stream.values.shape == (len(expected), 130)
        np.testing.assert_allclose(stream.values, expected.iloc[:, 2:], rtol=1e-5)
        np.testing.assert_array_equal(read(path, "opensmile", window=(0.2, 0.5)).values, stream.values[20:50])


def test_the_csv_of_the_opensmile_package_is_read(tmp_path):
    starts = pd.to_timedelta([0, 3600.01], "s")
    table = pd.DataFrame({"file": "a, b.wav", "start": starts, "end": starts, "F0": [1.5, 2.5]})
    table.to_csv(tmp_path / "lld.csv", index=False)
    stream = read(tmp_path / "lld.csv", "opensmile")
    assert (stream.coordinates.tolist(), stream.values.tolist()) == ([0, 3600.01], [[1.5], [2.5]])


def test_an_arff_may_repeat_an_interrupted_run_but_not_join_two_recordings(tmp_path):
    head = (
        "@relation x\n@attribute name string\n@attribute frameTime numeric\n@attribute 'F 0' numeric\n@data\n"
    )
    path = tmp_path / "lld.arff"
    path.write_text(head + "'a,b',0,1\n% again\n'a,b',0,1\n'a,b',0.01,?\n'a,b',0.02,3\n")
    stream = read(path, "opensmile")
    assert (stream.channels, stream.valid.tolist()) == (("F 0",), [True, False, True])
    path.write_text(head + "a,0,1\na,0.01,2\na,0,5\na,0.01,6\n")
    with pytest.raises(InputError, match=r"lld\.arff, line 8: time starts again"):
        read(path, "opensmile")


def body(x, size, joints=25):
    points = np.random.default_rng(0).random((joints, 2))
    return np.column_stack([points * size + [x, 0], np.full(joints, 0.5)]).astype(np.float32)


def write_poses(folder, frames, first=0):
    for number, people in enumerate(frames, first):
        listed = [{"pose_keypoints_2d": pose.ravel().tolist()} for pose in people]
        (folder / f"s_{number:012}_keypoints.json").write_text(json.dumps({"people": listed}))
    return folder


def test_real_body_25b_joints_come_in_the_order_of_body_25(shared):
    folder = shared / "features/openpose/body25b"
    stream = read(folder, "openpose", model="BODY_25B")
    stored = np.float32(
        json.loads((folder / "cam04.0090.json").read_text())["people"][0]["pose_keypoints_2d"]
    )
    stored, first = stored.reshape(25, 3), stream.values[0]
    assert (stream.values.shape, stream.valid.all()) == ((5, 25, 3), True)
    np.testing.assert_array_equal(first[[2, 5, 4, 7, 15]], stored[[6, 5, 10, 9, 2]])
    np.testing.assert_allclose(first[1], stored[5:7].mean(axis=0))
    assert np.isnan(first[JOINTS.index("LEye")]).all()


def test_coco_needs_its_name_and_has_no_feet(tmp_path):
    write_poses(tmp_path, [[pose := body(0, 100, joints=18)]])
    with pytest.raises(InputError, match=r"keypoints\.json has 54 numbers.*BODY_25 has 75"):
        read(tmp_path, "openpose")
    (found,) = read(tmp_path, "openpose", model="COCO").values
    np.testing.assert_array_equal(found[[7, 9, 15, 18]], pose[[7, 8, 14, 17]])
    assert np.isnan(found[19:]).all()


@pytest.mark.parametrize(("rule", "chosen"), [("largest", 0), ("right", 0), ("left", 1)])
def test_the_participant_is_followed_and_nobody_stands_in(tmp_path, rule, chosen):
    random, frames, expected = np.random.default_rng(1), [], np.full((2, 40, 25, 3), np.nan)
    for frame in range(40):
        leaning_in = 160 + 12 * max(0, 6 - abs(frame - 30))  # for a moment, the caregiver is the larger
        people = {0: body(400 + 3 * frame, 200), 1: body(100, leaning_in)}
        if frame in (0, 1, 20, 21):
            del people[0]
        for who, pose in people.items():
            expected[who, frame] = pose
        others = [body(900, 500)] * (frame in (10, 11))  # someone walks past the lens
        if frame == 5:  # OpenPose takes an arm for a person
            others.append(people[0] * (np.arange(25) < 3)[:, None])
        frames.append(list(random.permutation([*people.values(), *others])))
    stream = read(write_poses(tmp_path, frames), "openpose", person=rule)
    np.testing.assert_array_equal(stream.values, expected[chosen])
    np.testing.assert_array_equal(stream.valid, ~np.isnan(expected[chosen, :, 0, 0]))


def test_a_window_opens_only_its_own_frames(tmp_path):
    write_poses(tmp_path, [[body(0, 100)], [], [body(1, 100)], []], first=10)
    (tmp_path / "s_000000000013_keypoints.json").write_text('{"people": [')
    stream = read(tmp_path, "openpose", window=(1.1, 1.3), fps=10)
    assert (stream.coordinates.tolist(), stream.valid.tolist()) == ([1.1, 1.2], [False, True])
    with pytest.raises(InputError, match=r"13_keypoints\.json is damaged"):
        read(tmp_path, "openpose")
    with pytest.raises(InputError, match="Did you mean 'left'"):
        read(tmp_path, "openpose", person="Left")
    (tmp_path / "t_000000000010_keypoints.json").touch()
    with pytest.raises(InputError, match="several videos"):
        read(tmp_path, "openpose")

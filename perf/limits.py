"""The time and memory that it takes to refuse input past each limit in docs/limits.md. It needs Linux.

All run in this one process, which can allocate only `SPARE_MEGABYTES` more than it had before each.
"""

import gzip
import json
import resource
import struct
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import input_samples as made
import nibabel
import numpy as np
import pyarrow
import pyarrow.parquet
from fuzz import cap_memory

from dembench.baselines.icare.fer2013 import read_fer2013
from dembench.core import InputError
from dembench.core.settings import gather_settings
from dembench.curation.clip_list import read_clip_list

SPARE_MEGABYTES = 512
HEADER = "source,label\n"


def sparse(start, size):
    """A file of this size that takes no room."""

    def write(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(size)

    return write


def parquet(**columns):
    return partial(pyarrow.parquet.write_table, pyarrow.table(columns))


def repeated(text, times):
    return pyarrow.DictionaryArray.from_arrays(np.zeros(times, np.int8), [text])


def rezipped(content, name, change):
    def write(path):
        path.write_bytes(content)
        with zipfile.ZipFile(path) as archive:
            parts = {each: archive.read(each) for each in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for each, part in (parts | {name: change(parts[name])}).items():
                archive.writestr(each, part)

    return write


def patched(content, at, layout, *values):
    content = bytearray(content)
    struct.pack_into(layout, content, at, *values)
    return bytes(content)


def scan_claiming(*shape):
    scan = nibabel.Nifti1Image(made.VOXELS, np.eye(4)).to_bytes()
    return patched(scan, 40, f"<{1 + len(shape)}h", len(shape), *shape)


def stream(format, array=""):
    return partial(made.stream_of, format, array)


def folder_of(format):
    return lambda path: made.stream_of(format, "", path.parent)


def pattern(path):
    made.put(path.parent, made.PROMPT)
    return made.imported("prompt", path.parent, gather_settings(path, ()))


def cases():
    """What is refused, the file's name, its content or a function that writes it, its reader, the message."""
    clips, book = read_clip_list, made.workbook([["source", "label"], ["a.mp4", "a"]])
    yield "A table of 1 TB", "t.csv", sparse(HEADER.encode(), 10**12), clips, "268,435,456 bytes"
    yield "10 million rows", "t.csv", HEADER + "a,b\n" * 10**7, clips, "5,000,000 rows"
    yield "20,000 columns", "t.csv", "source,label" + ",x" * 20_000, clips, "16,384 columns"
    wide = "source,label" + "".join(f",{n}" for n in range(10_000))
    yield "200 million cells", "t.csv", wide + "\na" * 20_000, clips, "100,000,000 cells"
    yield "A line of 30 MB", "t.csv", HEADER + "," * 30_000_000, clips, "2,097,152 characters"
    yield "A cell of 1 MB", "t.csv", HEADER + "a," + "b" * 10**6, clips, "limit (131072)"
    yield "The same in JSONL", "t.jsonl", json.dumps({"source": "a" * 10**6, "label": 1}), clips, "131,072"
    yield "JSONL nested 100,000 deep", "t.jsonl", '{"a":' + "[" * 10**5, clips, "not a JSON object"
    keys = "".join(f'{{"{n}": 1}}\n' for n in range(100_000))
    yield "JSONL with new keys on each line", "t.jsonl", keys, clips, "100,000,000 cells"
    yield "1.1 million recordings", "t.csv", HEADER + "a,b\n" * 1_100_000, clips, "1,000,000 recordings"
    large = patched(book, book.index(b"PK\1\2") + 24, "<I", 4 * 10**9)
    yield "A workbook that claims to unpack to 4 GB", "t.xlsx", large, clips, "unpacked bytes"
    far = rezipped(book, "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b'r="2"', b'r="99999999999"'))
    yield "A workbook with a row number of 100 billion", "t.xlsx", far, clips, "1,048,576 rows"
    many = parquet(source=pyarrow.nulls(10**7, pyarrow.int8()))
    yield "Parquet of 10 million rows", "t.parquet", many, clips, "5,000,000 rows"
    long = parquet(source=repeated("a" * 100_000, 10**6), label=repeated("a", 10**6))
    yield "Parquet that unpacks to 100 GB", "t.parquet", long, clips, "bytes of text"

    settings = partial(gather_settings, pairs=())
    yield "Settings of 1 TB", "s.toml", sparse(b"", 10**12), settings, "1,048,576 bytes"
    yield "A key of 100,000 parts", "s.toml", "a." * 10**5 + "a = 1", settings, "20 levels"
    yield "A value nested 100,000 deep", "s.toml", "a = " + "[" * 10**5, settings, "nested too deeply"
    yield "A long path pattern", "s.toml", f"paths.hog = '{'a' * 2000}'", pattern, "1,000 characters"
    yield "A pattern of 30 stars", "s.toml", f"paths.hog = '{'*a' * 30}'", pattern, "8 fields and stars"

    units, smile, head = stream("openface", "action_units"), stream("opensmile"), b"frame,AU01_r\n"
    yield "OpenFace, 1 TB", "f.csv", sparse(head, 10**12), units, "17,179,869,184 bytes"
    yield "OpenFace, a line of 10 GB", "f.csv", sparse(head, 10**10), units, "2,097,152 characters"
    yield "OpenFace, 10 million rows", "f.csv", head + b"1,0\n" * 10**7, units, "5,000,000 rows"
    yield "OpenFace, a time of 30 years", "f.csv", made.OPENFACE.replace("0.080", "1e9"), units, "43,200 sec"
    yield "ARFF, a line of 10 GB", "s.arff", sparse(b"@relation", 10**10), smile, "2,097,152 characters"
    yield "ARFF, 100,000 columns", "s.arff", "@attribute a numeric\n" * 10**5, smile, "16,384 columns"
    hog, frame = stream("hog"), partial(struct.pack, "<3if")
    yield "A .hog frame of 4 GB", "f.hog", sparse(frame(1024, 1024, 1024, 1), 2**32 + 16), hog, "values"
    yield "3 million .hog frames", "f.hog", sparse(frame(12, 12, 31, 1), 17_872 * 3 * 10**6), hog, "frames"
    poses = folder_of("openpose")
    yield "An OpenPose frame of 10 GB", "0.json", sparse(b"{", 10**10), poses, "4,194,304 bytes"
    yield "OpenPose, 5,000 people", "0.json", made.pose(5000), poses, "127 people"
    yield "OpenPose, nested 100,000 deep", "0.json", "[" * 10**5, poses, "not OpenPose's JSON"
    track, times = stream("npz", "pose"), b"(3,), }" + b" " * 10
    claim = rezipped(made.track(), "time.npy", lambda npy: npy.replace(times, b"(30000000000,), }"))
    yield "A track that claims 30 billion frames", "t.npz", claim, track, "not of the size"
    yield (
        "A track of 6 million frames",
        "t.npz",
        made.track(time=np.zeros(6 * 10**6, "i1")),
        track,
        "5,000,000",
    )
    yield "A track of 30 years", "t.npz", made.track(time=np.array([0, 1, 1e9])), track, "43,200 seconds"

    nifti, dicom = stream("nifti"), folder_of("dicom")
    yield "NIfTI, 30,000 voxels wide", "s.nii", scan_claiming(30_000, 9, 9), nifti, "4,096 voxels"
    yield "NIfTI, 16 billion voxels", "s.nii", scan_claiming(256, 256, 256, 1000), nifti, "4,294,967,296"
    packed = gzip.compress(scan_claiming(1000, 1000, 1000))
    yield "A .nii.gz that claims 2 GB", "s.nii.gz", packed, nifti, "cut short"
    yield "DICOM, 1 TB", "0.dcm", sparse(made.dicom_slice(0), 10**12), dicom, "4,294,967,296 bytes"
    yield "DICOM, 65,535 pixels wide", "0.dcm", made.dicom_slice(0, Columns=65_535), dicom, "4,096 voxels"
    yield "DICOM, a billion frames", "0.dcm", made.dicom_slice(0, NumberOfFrames=10**9), dicom, "its frames"

    video, sound, frames = stream("video"), stream("audio"), folder_of("video")
    mkv, wav, jpeg = made.video("matroska"), made.sound("wav", "pcm_s16le"), made.picture(".jpg")
    y4m = "YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n"
    yield "Video of 16,000 x 16,000 pixels", "v.y4m", y4m, video, "67,108,864"
    yield "A pixel 60,000 times as wide as high", "v.y4m", _stretched(), video, "67,108,864"
    yield "Video of 13 hours", "v.mkv", made.video("matroska", (0, 1, 13 * 3600 * 25)), video, "43,200"
    days = patched(mkv, mkv.index(b"\x44\x89\x88") + 3, ">d", 1e10)
    yield "Video that claims 100 days", "v.mkv", days, video, "43,200"
    yield "A JPEG frame of 10 GB", "0.jpg", sparse(jpeg, 10**10), frames, "134,217,728"
    huge = patched(jpeg, jpeg.index(b"\xff\xc0") + 5, ">HH", 60_000, 60_000)
    yield "A JPEG frame that claims 60,000 x 60,000", "0.jpg", huge, frames, "can be decoded"
    yield "Sound at 1 GHz", "s.wav", patched(wav, 24, "<II", 10**9, 2 * 10**9), sound, "768,000 samples"
    hours = patched(patched(wav, 24, "<II", 48_000, 96_000), wav.index(b"data") + 4, "<I", 2**31 - 2**20)
    yield "6 hours of sound at once", "s.wav", sparse(hours, 2**31), sound, "536,870,912 samples"
    gap = made.sound("matroska", "pcm_s16le", seconds=(0, 36_000))
    yield "Sound with a gap of 10 hours", "s.mka", gap, sound, "600 seconds"

    yield "FER2013, 1 TB", "f.csv", sparse(b"emotion,pixels\n", 10**12), read_fer2013, "1,073,741,824 bytes"
    faces = made.picture(".png", 5000), lambda path: read_fer2013(path.parents[2])
    yield "FER2013, a picture of 5,000 x 5,000", "train/sad/0.png", *faces, "1,048,576 pixels"


def _stretched():
    return b"YUV4MPEG2 W16 H4096 F25:1 A60000:1 C420\nFRAME\n" + bytes(16 * 4096 * 3 // 2)


def _megabytes(name):
    return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0]) / 1024


def refusal(path, read):
    """The message, the CPU seconds, and how far the resident memory rose."""
    pyarrow.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    before, began = _megabytes("VmRSS"), time.process_time()
    cap_memory(SPARE_MEGABYTES)
    try:
        read(path)
        message = "It was read."
    except InputError as error:
        message = str(error)
    except Exception as error:
        message = f"It failed with {type(error).__name__}."
    resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)
    return message, time.process_time() - began, max(0, _megabytes("VmHWM") - before)


def main():
    costs, wrong = [], 0
    for title, name, content, read, expected in cases():
        with tempfile.TemporaryDirectory() as scratch:
            made.put(folder := Path(scratch) / "data", {name: b"" if callable(content) else content})
            if callable(content):
                content(folder / name)
            message, seconds, megabytes = refusal(folder / name, read)
        costs.append((seconds, megabytes))
        wrong += expected not in message
        print(f"{seconds:6.2f} s {megabytes:5.0f} MB  {title}", "" if expected in message else f"- {message}")
    seconds, megabytes = np.max(costs, axis=0)
    print(
        f"{len(costs) - wrong} of {len(costs)} refused, in at most {seconds:.2f} CPU s and {megabytes:.0f} MB"
    )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()

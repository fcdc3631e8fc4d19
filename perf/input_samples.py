"""A small valid file for each parser, and the call that reads it. Every person in them is made up."""

import gzip
import io
import json
import shutil
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import cv2
import nibabel
import numpy as np
import openpyxl
import pandas as pd
import pydicom

from dembench.baselines.icare.fer2013 import read_fer2013
from dembench.core.labels import read_labels
from dembench.core.predictions import read_predictions
from dembench.core.settings import check_settings, gather_settings
from dembench.core.stream import StreamFile
from dembench.curation import import_cohort
from dembench.curation.clip_list import read_clip_list
from dembench.curation.decisions import read_decisions
from dembench.curation.settings import CurateSettings

CLIPS = """source,label,subject,channel,start,end,split,note
videos/one.mp4,dementia,anna,north,1.5,1:02.5,train,first visit
https://youtu.be/aB3_xYz01Qa?t=4,dementia,anna,north,12,1250.25,train,by the window
https://example.org/talks/two.mp4,control,ben,south,0.5,1:00:00,test,second visit
cD4-wXy12Rb,control,cleo,east,3,45,validation,at home
"""
DECISIONS = (
    "decision,id,other,note\nkeep,anna,,good light\ndrop,cleo,,too dark\ndifferent,anna,ben,not alike\n"
)
LABELS = """id,subject,label,age,site
r1,anna,dementia,71.5,north
r2,anna,dementia,72,north
r3,ben,control,80.25,south
r4,cleo,control,68,east
"""
PREDICTIONS = """id,p_control,p_dementia,prediction,fold
r1,0.25,0.75,dementia,1
r2,0.125,0.875,dementia,1
r3,0.9,0.1,control,2
r4,1,0,control,2
"""
SETTINGS = """name = "Talks"
folder_fps = 25

[gate]
min_seconds = 2.5

[split]
seed = 3
test = 0.3
balance = ["age", "sex"]
"""
PATTERNS = """fps = 25

[paths]
subjects = "subjects.*"
hog = "openface/{subject}/{visit}/{task}.hog"

[columns]
label = "diagnosis"

[labels]
dementia = ["AD", "VaD"]

[split]
seed = 3
"""
OPENFACE = """frame, face_id, timestamp, confidence, success, AU01_r, AU02_r, AU01_c
1, 0, 0.000, 0.98, 1, 0.25, 1.50, 0.00
2, 0, 0.040, 0.03, 0, 0.00, 0.00, 0.00
3, 0, 0.080, 0.98, 1, 0.75, 2.50, 1.00
"""
OPENSMILE = "name;frameTime;F0;loudness\n'x';0.00;1210.5;0.25\n'x';0.01;1220.25;-0.5\n'x';0.02;0;0.75\n"
ARFF = """@relation lld

@attribute name string
@attribute frameTime numeric
@attribute F0 numeric
@attribute class numeric

@data

'x',0.00,2.105e+02,?
'x',0.01,2.202e+02,?
"""
PEOPLE = "anna", "ben", "cleo", "dan", "eva", "finn"


def lines(header, row, count=6):
    return "\n".join([header, *map(row, range(count))]) + "\n"


COHORT = lines(
    "subject,label,age,site,volume,change,seen",
    lambda n: f"{PEOPLE[n]},{('control', 'dementia')[n % 2]},7{n},north,1{n}50.5,-0.{n}5,2020-03-2{n}",
)
PROMPT = {
    "subjects.csv": lines(
        "subject,diagnosis,age", lambda n: f"{PEOPLE[n]},{('control', 'AD')[n % 2]},7{n}.5"
    ),
    "visits.csv": lines("subject,visit,mmse,room", lambda n: f"{PEOPLE[n]},1,2{n},north"),
    **{f"openface/{name}/1/talk.hog": "x" for name in PEOPLE},
}
ICARE = {
    "participants.csv": lines("participant,age,sex", lambda n: f"{PEOPLE[n]},7{n},female"),
    "activations.csv": lines(
        "participant,session,activation,rating,start,rating_time,kind",
        lambda n: f"{PEOPLE[n]},1,{n},{('positive', 'neutral')[n % 2]},{n}.5,12{n}0.25,quiz",
    ),
    "engagement.csv": lines(
        "participant,session,activation,rater,emotional", lambda n: f"{PEOPLE[n]},1,{n},first,{n}.5"
    ),
    **{f"{name}/1/opensmile.csv": "x" for name in PEOPLE},
}
ADNI = {
    "collection.csv": lines(
        "Image Data ID,Subject,Group,Sex,Age,Description,Acq Date",
        lambda n: f"I100{n},002_S_100{n},CN,F,7{n},MPRAGE,3/2{n}/2010",
    ),
    "DXSUM.csv": lines(
        "RID,VISCODE2,EXAMDATE,DIAGNOSIS,DXCHANGE", lambda n: f"100{n},bl,2010-03-1{n},{1 + n % 3},-4"
    ),
    "ADNIMERGE.csv": lines(
        "RID,VISCODE,EXAMDATE,DX,AGE,PTEDUCAT,EXAMDATE_bl",
        lambda n: f"100{n},m12,2011-03-1{n},{('CN', 'MCI to Dementia')[n % 2]},7{n}.5,12,2010-03-1{n}",
    ),
    "MMSE.csv": lines("RID,VISDATE,MMSCORE", lambda n: f"100{n},2010-04-0{n + 1},2{n + 3}"),
    "PTDEMOG.csv": lines("RID,PTGENDER,PTDOBYY", lambda n: f"100{n},{1 + n % 2},193{n}"),
    **{f"ADNI_002_S_100{n}_I100{n}.nii": "x" for n in range(6)},
}
BIDS = {
    "participants.tsv": lines("participant_id\tsex\tage\tsite", lambda n: f"sub-0{n}\tF\t7{n}.5\tnorth"),
    **{
        f"sub-0{n}/sub-0{n}_sessions.tsv": "session_id\tdiagnosis\tage\n"
        f"ses-1\t{('CN', 'AD')[n % 2]}\t7{n}.5\nses-2\tMCI\t80\n"
        for n in range(6)
    },
    **{f"sub-0{n}/ses-1/anat/sub-0{n}_ses-1_T1w.nii": "x" for n in range(6)},
}
FER2013 = lines("emotion,pixels,Usage", lambda n: f"{n},{' '.join([f'{n}0'] * 48**2)},Training", 3)
VOXELS = np.arange(4 * 5 * 6, dtype=np.int16).reshape(4, 5, 6)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return written(book.save)


def pose(people=1):
    return json.dumps({"version": 1.3, "people": [{"pose_keypoints_2d": [*range(1, 76)]}] * people})


def track(frames=3, **others):
    arrays = {"pose": np.ones((frames, 6)), "time": np.arange(frames) / 25, "valid": np.ones(frames, bool)}
    return written(lambda file: np.savez(file, **arrays | others))


def dicom_slice(place, **tags):
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.MRImageStorage, f"1.2.{place}"
    scan.SeriesInstanceUID, scan.RescaleSlope, scan.RescaleIntercept = "1.2", 2, -1
    scan.ImageOrientationPatient, scan.PixelSpacing = [1, 0, 0, 0, 1, 0], [3, 1]
    scan.ImagePositionPatient = [0, 10, 2 * place]
    scan.set_pixel_data(VOXELS[place].astype(np.uint16), "MONOCHROME2", 16, generate_instance_uid=False)
    scan.update(tags)
    return written(partial(scan.save_as, enforce_file_format=True))


def sound(container, codec, rate=8000, seconds=(0,)):
    """A tenth of a second at each of these times."""

    def write(file):
        with av.open(file, "w", container) as made:
            stream = made.add_stream(codec, rate, layout="mono")
            for start in seconds:
                frame = av.AudioFrame.from_ndarray(np.ones((1, rate // 10), np.int16), "s16", "mono")
                frame.sample_rate, frame.pts = rate, int(start * rate)
                made.mux(stream.encode(frame))
            made.mux(stream.encode())

    return written(write)


def video(container, numbers=range(4), aspect=1):
    """With the frames that have these numbers, at 25 a second."""

    def write(file):
        with av.open(file, "w", container) as made:
            stream = made.add_stream("libx264", 25, width=32, height=32)
            stream.codec_context.sample_aspect_ratio = aspect
            for number in numbers:
                frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), number % 200, np.uint8))
                frame.pts = number
                made.mux(stream.encode(frame))
            made.mux(stream.encode())

    return written(write)


def picture(ending, side=48):
    return cv2.imencode(ending, np.eye(side, dtype=np.uint8) * 200)[1].tobytes()


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def stream_of(format, array, path):
    stream = StreamFile(path.name, array, format=format).open(path.parent)
    values = np.asarray(stream.values)
    assert len(values) == len(stream.valid) == len(stream)
    assert np.isfinite(stream.coordinates).all()
    assert (np.diff(stream.coordinates) >= 0).all()
    return stream.channels, stream.coordinates, stream.valid, values


def imported(layout, root, settings=None):
    out = root.with_name(f"{root.name}-release")
    try:
        release = import_cohort(layout, root, out, settings=settings)
        return release.recordings, release.manifest.origin.unmatched
    finally:
        shutil.rmtree(out, ignore_errors=True)


@dataclass(frozen=True)
class Sample:
    files: dict[str, str | bytes]  # the first is the one to vary
    read: Callable[[Path], object]  # given their folder

    @property
    def name(self):
        return next(iter(self.files))


def alone(name, content, read):
    return Sample({name: content}, lambda folder: read(folder / name))


def samples():
    clips = pd.read_csv(io.StringIO(CLIPS))
    scan = nibabel.Nifti1Image(VOXELS, np.eye(4))
    scan.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"made up"))
    hog = (struct.pack("<3if", 1, 2, 3, 1) + bytes(24)) * 3
    streams = {
        ("openface", "action_units"): {"openface.csv": OPENFACE},
        ("opensmile", ""): {"opensmile.csv": OPENSMILE, "opensmile.arff": ARFF},
        ("hog", ""): {"face.hog": hog},
        ("npz", "pose"): {"track.npz": track()},
        ("nifti", ""): {
            "scan.nii": scan.to_bytes(),
            "scan.nii.gz": gzip.compress(scan.to_bytes()),
            "scan2.nii": nibabel.Nifti2Image(VOXELS, np.eye(4)).to_bytes(),
        },
        ("audio", ""): {"sound.wav": sound("wav", "pcm_s16le"), "sound.mka": sound("matroska", "flac")},
        ("video", ""): {
            "video.mp4": video("mp4"),
            "video.mkv": video("matroska"),
            "video.ts": video("mpegts"),
        },
    }
    folders = {
        "openpose": {f"s_{n:012}_keypoints.json": pose(2 - n) for n in range(2)},
        "dicom": {f"{n}.dcm": dicom_slice(n) for n in range(3)},
        "video": {f"{n}.jpg": picture(".jpg") for n in range(3)},
    }
    layouts = {"prompt": (PROMPT, 2), "icare": (ICARE, 3), "adni": (ADNI, 5), "bids": (BIDS, 2)}
    found = [
        alone("clips.csv", CLIPS, read_clip_list),
        alone("clips.xlsx", workbook([list(clips), *clips.to_numpy().tolist()]), read_clip_list),
        alone("clips.jsonl", clips.to_json(orient="records", lines=True), read_clip_list),
        alone("clips.parquet", written(clips.to_parquet), read_clip_list),
        Sample(
            {"decisions.csv": DECISIONS, "clips.csv": CLIPS},
            lambda folder: read_decisions(
                folder / "decisions.csv", read_clip_list(folder / "clips.csv").clips
            ),
        ),
        alone("labels.csv", LABELS, read_labels),
        alone(
            "predictions.csv",
            PREDICTIONS,
            partial(read_predictions, ids=["r1", "r2", "r3", "r4"], classes=("control", "dementia")),
        ),
        alone(
            "curate.toml", SETTINGS, lambda path: check_settings(CurateSettings, gather_settings(path, ()))
        ),
        Sample(
            {"patterns.toml": PATTERNS, **PROMPT},
            lambda folder: imported("prompt", folder, gather_settings(folder / "patterns.toml", ())),
        ),
        Sample({"cohort.csv": COHORT}, partial(imported, "table")),
        *(
            Sample({name: files[name], **files}, partial(imported, layout))
            for layout, (files, tables) in layouts.items()
            for name in list(files)[:tables]
        ),
        *(
            alone(name, content, partial(stream_of, *kind))
            for kind, files in streams.items()
            for name, content in files.items()
        ),
        *(Sample(files, partial(stream_of, format, "")) for format, files in folders.items()),
        alone("fer2013.csv", FER2013, read_fer2013),
        Sample({f"train/{name}/face.png": picture(".png") for name in ("sad", "happy")}, read_fer2013),
    ]
    return {Path(sample.name).name: sample for sample in found}

import base64
import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from videos import FPS, face_frames, write

from dembench.baselines import live_view, view
from dembench.baselines.viewing.server import MAX_FRAME_BYTES
from dembench.core import InputError

SHORT = {"gate.min_seconds": 1}


@pytest.fixture(scope="module")
def url():
    with live_view(settings=SHORT) as address:
        yield address


def ask(url, name="", body=None, **headers):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        path = name if name.startswith("/") else parts.path + name
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def visit(url):
    return f"visit={page_data(ask(url)[1])['visit']}"


def jpeg(rgb):
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def traces(analysis):
    return np.frombuffer(base64.b64decode(analysis["traces"]), "<f4").reshape(-1, 6)


def test_live_traces_agree_with_those_of_the_file_and_start_afresh_when_it_is_rewound(url, tmp_path):
    frames, mine = face_frames(60), visit(url)
    for number, frame in enumerate(frames):
        assert ask(url, f"frame?{mine}&time={number / FPS}", jpeg(frame))[0] == 200
    live = json.loads(ask(url, f"analysis?{mine}")[1])
    page = view(write(tmp_path / "clip.mp4", frames), tmp_path / "page.html", settings=SHORT, jobs=1).page
    whole = page_data(page.read_text(encoding="utf-8"))["analysis"]
    assert live["gated"] == whole["gated"] == []
    assert np.corrcoef(traces(live)[:, 2], traces(whole)[:, 2])[0, 1] > 0.95
    assert traces(live).mean(axis=0) == pytest.approx(traces(whole).mean(axis=0), rel=0.25, abs=0.01)

    for time in (1, 100):  # back, and then so far on that the earlier frame is dropped
        ask(url, f"frame?{mine}&time={time}", jpeg(frames[0]))
        after = json.loads(ask(url, f"analysis?{mine}")[1])
        assert (after["start"], after["gated"][0][2]) == (time, "too short")


def test_only_the_printed_address_is_answered(url):
    port = urlsplit(url).port
    assert urlsplit(url).hostname == "127.0.0.1"
    assert ask(url, Host=f"localhost:{port}")[0] == 200
    for host in (f"other.invalid:{port}", f"localhost.invalid:{port}", "localhost", ""):
        assert ask(url, Host=host)[0] == 403
    for name in (
        "/",
        "/wrong/",
        "/pyproject.toml",
        "pyproject.toml",
        "../pyproject.toml",
        "view.js",
        "frame",
    ):
        assert ask(url, name)[0] == 404


def test_bad_frames_are_refused_and_the_server_goes_on(url):
    mine, good = visit(url), jpeg(face_frames(60)[0])
    assert ask(url, f"analysis?{mine}") == (400, "No frame has come yet.")
    huge = jpeg(np.zeros((2000, 2000, 3), np.uint8))
    for body, time in [(b"", 0), (b"text", 0), (good[:50], 0), (huge, 0), (good, "nan"), (good, "soon")]:
        assert ask(url, f"frame?{mine}&time={time}", body)[0] == 400
    for length in (MAX_FRAME_BYTES + 1, -1):
        assert ask(url, f"frame?{mine}&time=0", b"", **{"Content-Length": str(length)})[0] == 400
    assert ask(url, f"frame?{mine}&time=0", good)[0] == 200


def test_a_page_gives_way_to_a_newer_one(url):
    older, newer, good = visit(url), visit(url), jpeg(face_frames(60)[0])
    assert [ask(url, f"frame?{page}&time=0", good)[0] for page in (older, newer)] == [409, 200]


def test_a_port_in_use_is_explained(url):
    with pytest.raises(InputError, match="--port"), live_view(port=urlsplit(url).port):
        pass

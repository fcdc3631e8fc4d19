import hashlib
import json
import os

import pytest
from click.testing import CliRunner
from servers import Reply

from dembench.baselines.icare.extraction import hub_weights
from dembench.cli.app import app
from dembench.curation.identity import face_models
from dembench.curation.tracking.model_files import SHA256, model_bytes


@pytest.fixture
def hub(site, tmp_path, monkeypatch):
    """A Hub with no models yet, and a cache that has only the tracker's."""
    (tmp_path / "cache/models").mkdir(parents=True)
    for name in SHA256:
        (tmp_path / "cache/models" / name).write_bytes(model_bytes(name))
    monkeypatch.setenv("DEMBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", os.fspath(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", site.url)
    template = site.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(face_models, "SFACE_SHA256", hashlib.sha256(b"faces").hexdigest())
    hub_weights.downloaded_weights.cache_clear()
    yield site
    hub_weights.downloaded_weights.cache_clear()


def test_a_fetched_folder_serves_every_model_with_no_request(hub, tmp_path, monkeypatch):
    def fetch(*more):
        done = CliRunner().invoke(app, ["fetch", "--out", str(tmp_path / "out"), "--json", *more])
        found = json.loads(done.stdout)
        return done.exit_code, len(found["files"]), len(found["missing"])

    assert fetch() == (1, 4, 2)
    revision = hub_weights._STAND_IN_REVISION
    for path, content in {
        f"/{face_models.SFACE_REPOSITORY}/resolve/main/{face_models.SFACE_FILE}": b"faces",
        f"/{hub_weights.STAND_IN}/resolve/{revision}/model.safetensors": b"weights",
    }.items():
        hub.add(path, Reply(content, headers={"ETag": '"e"', "X-Repo-Commit": revision}))
    assert fetch("--no-icare") == (0, 5, 0)
    assert fetch() == (0, 6, 0)

    hub.requests.clear()
    offline = (tmp_path / "out").rename(tmp_path / "offline")
    monkeypatch.setenv("DEMBENCH_MODELS", str(offline))
    assert {name: hashlib.sha256(model_bytes(name)).hexdigest() for name in SHA256} == SHA256
    found = face_models.default_model(insist=True).path, hub_weights.hub_weights(hub_weights.STAND_IN)
    assert [(path.parent, path.read_bytes()) for path in found] == [
        (offline, b"faces"),
        (offline, b"weights"),
    ]
    assert not hub.requests

"""Verifying, comparing, withdrawing from, publishing and rebuilding a release."""

import io
import json
import shutil
from dataclasses import replace

import datasets
import mlcroissant
import pandas as pd
import pytest
from huggingface_hub import DatasetCard, HfApi
from releases import QUICK, SHORT, by_id, clip_list, contents
from servers import Hub, Reply, Site, serving
from videos import face_frames, write

from dembench.benchmark import run, score
from dembench.core import CheckFailed, DembenchError, InputError, Release
from dembench.core.card import record_audit
from dembench.core.release import Tie
from dembench.curation import curate, diff_releases, publish, rebuild, verify, withdraw
from dembench.curation.decisions import Decisions
from dembench.curation.local import Local
from dembench.curation.releasing.writing import stream_checksums, write_curated

HEADER = "source,label,subject,id,channel,age,town"
SETTINGS = SHORT | QUICK | {"licence": "CC BY 4.0", "name": 'Talks: "one"', "citation": "@misc{a,\n b}"}
UNCHECKED = {"allow_unchecked_faces": True}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Twelve drawn people, of whom ten are behind links. Every private word holds `secret`."""
    folder = tmp_path_factory.mktemp("original")
    with serving(Site()) as site:
        rows = []
        for at in range(12):
            path = write(folder / f"secret{at}.mp4", face_frames(seed=at))
            source = site.add(f"/{path.name}", path.read_bytes()) if at < 10 else path.name
            key = {0: "007", 1: "NA"}.get(at, f"secret-id{at}")
            rows.append(f"{source},{'ab'[at % 2]},secret-p{at:02},{key},secret-tv{at},{60 + at},secretville")
        rows.append(f"{site.url}/secret-gone.mp4,b,secret-p01,secret-gone,,,")
        curate(clip_list(folder, *rows, header=HEADER), folder / "release", settings=SETTINGS)
        yield folder, site


@pytest.fixture
def folder(original, tmp_path):
    """A copy to change, with its clip list."""
    copy = shutil.copytree(original[0], tmp_path / "copy")
    local = Local.read(original[0] / "release")
    videos = {key: path.replace(str(original[0]), str(copy)) for key, path in local.videos.items()}
    replace(local, clip_list=str(copy / "clips.csv"), videos=videos).write(copy / "release")
    return copy


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a-test-token")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    with serving(Hub()) as serving_hub:
        yield serving_hub


def readable(files):
    """Everything that can be read in some files, names and Parquet tables included."""
    tables = (
        pd.read_parquet(io.BytesIO(data)).to_json()
        for name, data in files.items()
        if name.endswith(".parquet")
    )
    return " ".join([*files, *tables, *(data.decode(errors="replace") for data in files.values())])


def test_datasets_and_mlcroissant_load_it(original, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    release = Release.open(original[0] / "release")
    expected = {(row.id, row.split, row.label) for row in release.kept.values()}
    loaded = datasets.load_dataset(str(release.root), cache_dir=str(tmp_path))
    assert {(row["id"], role, row["label"]) for role in loaded for row in loaded[role]} == expected
    assert (release.root / loaded["test"][0]["track"]).is_file()

    described = mlcroissant.Dataset(release.root / "croissant.json")
    records = [(role, row) for role in loaded for row in described.records(role)]
    assert {(r[f"{role}/id"].decode(), role, r[f"{role}/label"].decode()) for role, r in records} == expected


def test_the_card_is_made_from_the_data(original):
    card = DatasetCard.load(original[0] / "release" / "README.md")
    assert (card.data.pretty_name, card.data.license) == ('Talks: "one"', "cc-by-4.0")
    for part in (
        "127.0.0.1 (10), local files (2)",
        "| excluded as `gone` | 0 | 1 |",
        "| town | secretville | 8 | 2 | 2 |",
        "    @misc{a,\n",
    ):
        assert part in card.text


def test_verify_finds_damage_and_edits(folder):
    root = folder / "release"
    assert verify(root).ok
    first, second = sorted(root.glob("streams/*"))[:2]
    first.unlink()
    second.write_bytes(second.read_bytes()[::-1])
    rows = [json.loads(line) for line in (root / "recordings.jsonl").read_text().splitlines()]
    trained, tested = (next(row for row in rows if row["split"] == role) for role in ("train", "test"))
    tested["subject"] = trained["subject"]
    (root / "recordings.jsonl").write_text("\n".join(map(json.dumps, rows)))
    said = " ".join(verify(root).problems)
    for part in (f"{first.name} is missing", f"{second.name} has changed", "recordings.jsonl has changed"):
        assert part in said
    assert f"{trained['subject']} (train and test)" in said


def test_verify_finds_a_tie_across_splits_though_the_checksums_hold(folder):
    release = Release.open(folder / "release")
    a, b = (next(row.id for row in release.recordings if row.split == role) for role in ("train", "test"))
    manifest = replace(release.manifest, checksums=stream_checksums(release.manifest, release.recordings))
    write_curated(
        release.root, manifest, release.recordings, [release.task()], [Tie("face", a, b, "")], Decisions()
    )
    (problem,) = verify(release.root).problems
    assert "both sides of a split" in problem


def test_a_version_in_a_new_folder_keeps_the_splits_and_diff_shows_the_rest(folder):
    lines = (folder / "clips.csv").read_text().splitlines()
    write(folder / "new.mp4", face_frames(seed=20))
    clips = clip_list(
        folder, lines[1].replace(",a,", ",b,"), *lines[3:], "new.mp4,a,p20,new,,,", header=HEADER
    )
    curate(clips, folder / "second", settings=SETTINGS | {"split.seed": 5}, previous=folder / "release")
    found = diff_releases(folder / "release", folder / "second")
    assert (found.added, found.removed, found.moved) == (("new",), ("NA",), {})
    assert (found.changed, found.settings) == ({"007": {"label": ("a", "b")}}, {"split.seed": (0, 5)})
    curate(clips, folder / "second", settings=SETTINGS | {"split.seed": 5, "split.fresh": True})
    assert diff_releases(folder / "release", folder / "second").moved


def test_withdrawing_leaves_no_trace_and_holds_in_every_rebuild(original, folder):
    root, site = folder / "release", original[1]
    (folder / "decisions.csv").write_text("decision,id,other,note\nkeep,NA,,secret1.mp4 is fine")
    before = curate(folder / "clips.csv", root, settings=SETTINGS)
    publish(root, dry_run=True, include=["names", "links", "thumbnails"], **UNCHECKED)
    row, page = by_id(before)["NA"], (root / "review.html").read_text()
    thumbnail = page.split('data-id="NA"')[1].split("base64,")[1].split('"')[0]
    theirs = [(folder / "secret1.mp4").read_bytes(), (root / row.streams["landmarks"].path).read_bytes()]

    done = withdraw(root, "SECRET-P01")
    assert done.recordings == ("NA", "secret-gone")
    left = contents(root, caches=True)
    for trace in ("secret-p01", "secret1.mp4", "secret-gone", row.streams["landmarks"].path[8:-4], thumbnail):
        assert trace not in readable(left)
    assert not set(theirs) & set(left.values())
    assert verify(root).ok
    assert withdraw(root, "secret-p01").recordings == ()
    with pytest.raises(InputError, match="no subject or recording 'secret-p99'"):
        withdraw(root, "secret-p99")

    site.requests.clear()
    shutil.copy(folder / "secret1.mp4", folder / "again.mp4")
    with (folder / "clips.csv").open("a") as file:
        file.write("\nagain.mp4,b,an alias,again,,,")
    others = {key: each.split for key, each in by_id(done.release).items()}
    assert {r.id: r.split for r in curate(folder / "clips.csv", root, settings=SETTINGS).recordings} == others
    assert by_id(curate(folder / "clips.csv", folder / "new", settings=SETTINGS)).keys() == others.keys()
    assert not site.asked("/secret1.mp4")
    assert theirs[1] not in contents(root, caches=True).values()


def test_a_withdrawn_person_stays_out_under_other_names_and_no_one_else_goes(original, folder, caplog):
    root, site = folder / "release", original[1]
    withdraw(root, ["secret-p02", "secret-p10"])
    theirs = (folder / "secret2.mp4").read_bytes()
    for at in (10, 21, 22):
        write(folder / f"secret{at}.mp4", face_frames(seed=20 + at))
    lines = [f"{line},," for line in (folder / "clips.csv").read_text().splitlines()[1:] if "p10" not in line]
    lines += [
        f"{site.add('/mirror.mp4', theirs)},a,someone,mirror,,,,,",
        "secret2.mp4,a,another,part,,,,0,0.36",
        "secret21.mp4,a,Secret P2,spelt,,,,,",
        "secret22.mp4,a,an alias,decided,,,,,",
        "secret10.mp4,a,a newcomer,reused name,,,,,",
    ]
    (folder / "decisions.csv").write_text("decision,id,other\nsame,decided,secret-p02")
    release = curate(clip_list(folder, *lines, header=f"{HEADER},start,end"), root, settings=SETTINGS)
    assert by_id(release).keys() & {"mirror", "part", "spelt", "decided", "reused name"} == {"reused name"}
    assert all(f"'{key}'" in caplog.text for key in ("mirror", "part", "spelt", "decided"))
    assert theirs not in contents(root, caches=True).values()


def test_renaming_the_files_of_unnamed_people_moves_no_one(folder):
    settings, splits = SHORT | {"identity.one_clip_per_person": True}, []
    for names in (range(10), range(9, -1, -1)):
        paths = [
            shutil.copy(folder / f"secret{at}.mp4", folder / f"{name}.mp4") for at, name in enumerate(names)
        ]
        clips = clip_list(
            folder, *(f"{path.name},{'ab'[at % 2]}" for at, path in enumerate(paths)), header="source,label"
        )
        splits.append(
            {row.content: row.split for row in curate(clips, folder / "new", settings=settings).recordings}
        )
    assert splits[0] == splits[1]


def test_publishing_is_private_and_tells_nothing_by_default(folder, hub):
    root = folder / "release"
    with pytest.raises(CheckFailed, match=r"faces.*were not checked"):
        publish(root, "lab/set", endpoint=hub.url)
    planned = publish(root, "lab/set", dry_run=True, endpoint=hub.url, **UNCHECKED)
    assert not hub.requests

    publish(root, "lab/set", endpoint=hub.url, **UNCHECKED)
    assert (hub.private, set(hub.files)) == (True, set(planned.files))
    for private in ("secret", "127.0.0.1", str(folder), "base64", ".mp4", ".jpg", "track-"):
        assert private not in readable(hub.files)
    assert not any("agent/" in request.headers["user-agent"] for request in hub.requests)
    assert verify(planned.folder).ok
    own, theirs = (
        run(each, "chance", folder / "run").report.metrics["brier"] for each in (root, planned.folder)
    )
    assert own.value == theirs.value


def test_each_private_thing_is_a_choice_of_its_own(folder):
    signs = {"links": "127.0.0.1", "titles": "secret-tv3", "names": "secret-p03", "paths": "secret10.mp4"}
    signs |= {"thumbnails": ".jpg", "video": "videos/r"}
    for choice in signs:
        text = readable(contents_of(publish(folder / "release", dry_run=True, include=[choice], **UNCHECKED)))
        assert [name for name, sign in signs.items() if sign in text] == [choice]
    assert "secretville" in readable(
        contents_of(publish(folder / "release", dry_run=True, attributes=["town"], **UNCHECKED))
    )
    with pytest.raises(InputError, match="Did you mean 'links'"):
        publish(folder / "release", dry_run=True, include=["link"], **UNCHECKED)


def contents_of(publication):
    return contents(publication.folder)


def test_withheld_labels_change_no_published_byte(folder):
    """Every label that is withheld gets swapped, and the upload stays the same."""
    root = folder / "release"
    choices = {"include": ["links", "names", "titles"], "attributes": ["age"], "withhold_test_labels": True}
    first = contents_of(publish(root, dry_run=True, **choices, **UNCHECKED))
    release = Release.open(root)
    hidden = [row for row in release.recordings if row.split in ("test", None)]
    assert not any(row.source in readable(first) for row in hidden)
    rows = [
        replace(row, label="ba"[row.label == "b"]) if row in hidden else row for row in release.recordings
    ]
    manifest = replace(release.manifest, checksums=stream_checksums(release.manifest, rows))
    write_curated(root, manifest, rows, [release.task()], release.ties, Decisions())
    second = publish(root, dry_run=True, **choices, **UNCHECKED)
    assert contents_of(second) == first

    done = run(second.folder, "chance", folder / "run")
    assert done.report is None
    with pytest.raises(InputError, match="withheld"):
        score(done.predictions, second.folder)
    assert score(done.predictions, second.test_labels, positive="b").recordings == 2


def test_a_repository_is_not_made_to_show_more_than_was_asked(folder, hub):
    root, options = folder / "release", {"endpoint": hub.url} | UNCHECKED
    hub.private = False
    with pytest.raises(CheckFailed, match="exists and is public"):
        publish(root, "lab/set", **options)
    assert not hub.files

    hub.private = True
    publish(root, "lab/set", **options)
    publish(root, "lab/set", include=["names"], **options)
    with pytest.raises(CheckFailed, match="--history squash"):
        publish(root, "lab/set", **options)
    withdraw(root, "secret-p02")
    with pytest.raises(CheckFailed, match="--history squash"):
        publish(root, "lab/set", **options)
    earlier = set(hub.files)
    publish(root, "lab/set", history="squash", public=True, **options)
    assert (len(earlier - set(hub.files)), len(hub.history), hub.private) == (1, 1, False)


def test_an_upload_counts_as_shown_though_its_command_was_cut_short(folder, hub, monkeypatch):
    def cut_short(*arguments, upload=HfApi.upload_folder, **options):
        upload(*arguments, **options)
        raise KeyboardInterrupt

    root, options = folder / "release", {"endpoint": hub.url} | UNCHECKED
    publish(root, "lab/set", **options)
    monkeypatch.setattr(HfApi, "upload_folder", cut_short)
    with pytest.raises(KeyboardInterrupt):
        publish(root, "lab/set", include=["names"], **options)
    monkeypatch.setattr(HfApi, "upload_folder", pytest.fail)
    with pytest.raises(CheckFailed, match="--history squash"):
        publish(root, "lab/set", **options)


def test_a_refused_upload_says_what_to_check(folder, site):
    site.add("/api/repos/create", Reply(status=401))
    with pytest.raises(DembenchError, match="hf auth login"):
        publish(folder / "release", "lab/set", endpoint=site.url, **UNCHECKED)


def test_a_links_only_release_is_rebuilt_and_shows_what_has_gone(original, folder, monkeypatch):
    site = original[1]
    whole = contents_of(publish(folder / "release", dry_run=True, **UNCHECKED))
    slim = publish(folder / "release", dry_run=True, include=["links"], streams=False, **UNCHECKED)
    assert not any(name.startswith("streams") for name in slim.files)
    monkeypatch.setitem(site.routes, "/secret2.mp4", Reply(status=404))
    monkeypatch.setitem(
        site.routes, "/secret3.mp4", Reply(write(folder / "v.mp4", face_frames(30)).read_bytes())
    )

    record_audit(Release.open(slim.folder), "No shortcut in these twelve.")
    done = rebuild(slim.folder, folder / "rebuilt", settings=QUICK)
    assert not done.release.manifest.audit
    assert sorted(done.lost.values()) == ["changed", "gone", "missing", "missing"]
    assert (len(done.release.kept), verify(done.release).ok) == (8, True)
    for key, row in done.release.kept.items():
        assert (done.release.root / row.streams["landmarks"].path).read_bytes() == whole[f"streams/{key}.npz"]
    assert not diff_releases(slim.folder, done.release).moved


def test_a_damaged_cache_does_not_stop_a_withdrawal(folder):
    for path in (folder / "release/.dembench/measured").iterdir():
        path.write_bytes(b"")
    assert verify(withdraw(folder / "release", "secret-p02").release).ok


def test_withdrawing_from_a_copy_leaves_the_original_list_alone(original, tmp_path):
    copy = shutil.copytree(original[0], tmp_path / "copy")
    assert withdraw(copy / "release", "secret-p02").ledgers[1] == copy.resolve() / "clips.withdrawn.txt"
    assert not (original[0] / "clips.withdrawn.txt").exists()

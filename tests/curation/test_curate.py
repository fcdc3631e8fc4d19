import base64
import hashlib
import json
import re
import shutil
import subprocess
import sys
import time

import pytest
from releases import SHORT, clip_list, contents, faces, stamps
from videos import blank_frames, cut_short, face_frames, write, write_audio

from dembench.core import CheckFailed, InputError, Release
from dembench.curation import curate, publish


def test_bad_files_are_excluded_with_their_reasons_and_the_rest_carry_on(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "unreadable.mp4").write_text("not a video")
    cut_short(write(tmp_path / "truncated.mp4", face_frames(50)))
    write_audio(tmp_path / "no_video.mp4")
    write(tmp_path / "no_face.mp4", blank_frames(10))
    write(tmp_path / "too_short.mp4", face_frames()[:5])
    codes = ["missing", "empty", "unreadable", "truncated", "no_video", "no_face", "too_short"]
    rows = [
        *faces(tmp_path, 2),
        *(f"{code}.mp4,a,{code}" for code in codes),
    ]
    release = curate(clip_list(tmp_path, *rows), tmp_path / "out", settings=SHORT)

    lines = [json.loads(line) for line in (release.root / "recordings.jsonl").read_text().splitlines()]
    expected = {code: ([code], None) for code in codes} | dict.fromkeys("01", ([], "train"))
    assert {row["id"]: (row["excluded"], row["split"]) for row in lines} == expected
    card = (release.root / "README.md").read_text()
    assert "| excluded as `truncated` | 1 | 0 |" in card
    assert "| **kept** | **1** | **1** |" in card
    assert not any(str(tmp_path).encode() in content for content in contents(release.root).values())


def test_no_subject_of_the_synthetic_cohort_is_in_two_splits(release):
    assert len(release.kept) == len(release.recordings) > 20
    assert len({(row.subject, row.split) for row in release.recordings}) == 20
    assert release.task().classes == ("control", "dementia")
    assert "Synthetic data" in (release.root / "README.md").read_text()


def test_subjects_who_share_a_copy_or_a_channel_are_one_group(tmp_path):
    rows = faces(tmp_path, 3)
    shutil.copy(tmp_path / "0.mp4", tmp_path / "copy.mp4")
    rows = [f"{rows[0]},", f"{rows[1]},vlog", f"{rows[2]},Vlog", "copy.mp4,a,p9,"]
    release = curate(
        clip_list(tmp_path, *rows, header="source,label,subject,channel"), tmp_path / "out", settings=SHORT
    )
    assert {row.subject: row.group for row in release.recordings} == {
        "p0": "p0",
        "p1": "p1",
        "p2": "p1",
        "p9": "p0",
    }


def test_a_supplied_split_is_kept_and_gains_a_validation_set(tmp_path):
    rows = [f"{row},{'test' if number < 2 else 'train'}" for number, row in enumerate(faces(tmp_path, 6))]
    release = curate(
        clip_list(tmp_path, *rows, header="source,label,subject,split"), tmp_path / "out", settings=SHORT
    )
    splits = [row.split for row in release.recordings]
    assert (splits[:2], sorted(splits[2:])) == (["test"] * 2, ["train"] * 2 + ["validation"] * 2)


def test_a_supplied_split_that_leaks_is_refused_before_any_tracking(tmp_path):
    clips = clip_list(tmp_path, "1.mp4,a,P7,train", "2.mp4,a,p7,test", header="source,label,subject,split")
    with pytest.raises(CheckFailed, match=r"p7 \(train and test\)"):
        curate(clips, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_span_is_all_that_is_tracked(tmp_path):
    write(tmp_path / "v.mp4", [*blank_frames(10), *face_frames(), *blank_frames(10)])
    clips = clip_list(tmp_path, "v.mp4,a,p,0.4,0.8", header="source,label,subject,start,end")
    (row,) = curate(clips, tmp_path / "out", settings=SHORT).recordings
    assert (row.measured["frames"], row.measured["face_frames"]) == (10, 10)


def test_the_positive_class_can_be_named(tmp_path):
    clips = clip_list(tmp_path, *faces(tmp_path, 2))
    assert curate(clips, tmp_path / "out", settings=SHORT).task().classes == ("a", "b")
    assert curate(clips, tmp_path / "out", settings=SHORT | {"positive": "a"}).task().classes == ("b", "a")


def test_row_order_and_jobs_change_no_byte(tmp_path):
    rows = faces(tmp_path, 6)
    curate(clip_list(tmp_path, *rows), tmp_path / "one", settings=SHORT, jobs=1)
    curate(clip_list(tmp_path, *reversed(rows)), tmp_path / "two", settings=SHORT, jobs=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_a_rerun_tracks_only_what_changed_or_was_damaged(tmp_path):
    rows, out = faces(tmp_path, 4), tmp_path / "out"
    first = curate(clip_list(tmp_path, *rows), out, settings=SHORT)
    files = [out / row.streams["landmarks"].path for row in first.recordings]
    before, intact = stamps(out), files[1].read_bytes()
    files[1].write_bytes(b"damaged")
    write(tmp_path / "2.mp4", face_frames(12))

    second = curate(clip_list(tmp_path, *rows[:3]), out, settings={"gate.min_seconds": 0.45})
    assert [row.excluded for row in second.recordings] == [("too_short",), ("too_short",), ()]
    assert stamps(out)[files[0].name] == before[files[0].name]
    assert files[1].read_bytes() == intact
    assert len(stamps(out)) == 3
    with pytest.raises(InputError, match="fewer than two classes"):
        second.task()


def test_videos_that_went_away_cost_no_track(tmp_path):
    clips, out = clip_list(tmp_path, *faces(tmp_path, 2)), tmp_path / "out"
    first = curate(clips, out, settings=SHORT)
    whole, before = contents(out), stamps(out)
    (tmp_path / "0.mp4").rename(tmp_path / "0.away")
    (row, _) = curate(clips, out, settings=SHORT).recordings
    assert (row.excluded, row.streams) == (("missing",), first.recordings[0].streams)

    (tmp_path / "1.mp4").rename(tmp_path / "1.away")
    with pytest.raises(InputError, match="left as it is"):
        curate(clips, out, settings=SHORT)

    for number in "01":
        shutil.copy(tmp_path / f"{number}.away", tmp_path / f"{number}.mp4")
    curate(clips, out, settings=SHORT)
    assert (contents(out), stamps(out)) == (whole, before)


def test_a_release_of_a_newer_format_is_not_written_over(tmp_path):
    (tmp_path / "release.json").write_text(newer := '{\n  "format_version": 2\n}')
    with pytest.raises(InputError, match="Upgrade"):
        curate(clip_list(tmp_path, "gone.mp4,a,p"), tmp_path)
    assert (tmp_path / "release.json").read_text() == newer


def test_names_that_may_be_one_person_stay_together(tmp_path):
    names = ["7", "007", "7.0", "P-07", "p7", "70", "p70"]
    release = curate(
        clip_list(tmp_path, *(f"{at}.mp4,a,{name}" for at, name in enumerate(names))), tmp_path / "out"
    )
    assert [row.subject for row in release.recordings] == names
    assert [row.group for row in release.recordings] == ["007"] * 3 + ["P-07"] * 2 + ["70", "p70"]


def test_a_killed_run_resumes_to_the_same_release(cohort, tmp_path):
    lines = cohort.read_text().replace("videos/", f"{cohort.parent}/videos/").splitlines()
    clips, out = clip_list(tmp_path, *lines[1:7], header=lines[0]), tmp_path / "resumed"
    code = f"from dembench.curation import curate; curate({str(clips)!r}, {str(out)!r}, jobs=1)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        while len(list(out.glob(".dembench/measured/track-*.json"))) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert not (out / "release.json").exists()
    oldest, stamp = min(stamps(out).items(), key=lambda item: item[1])
    curate(clips, out, settings=SHORT)
    curate(clips, tmp_path / "whole", settings=SHORT)
    assert stamps(out)[oldest] == stamp
    assert contents(out) == contents(tmp_path / "whole")


def test_users_text_stays_text_on_the_card_and_the_review_page(tmp_path):
    clips = clip_list(tmp_path, "gone.mp4,<b>x</b>|[y](z),p")
    card = (curate(clips, tmp_path / "out").root / "README.md").read_text()
    assert "<b>" not in (tmp_path / "out" / "review.html").read_text()
    assert r"| \<b\>x\</b\>\|\[y\](z) |" in card


def test_the_review_page_shows_every_clip_and_may_run_its_own_script_alone(release):
    page = (release.root / "review.html").read_text()
    (script,) = re.findall("<script>(.*?)</script>", page, re.DOTALL)
    assert (
        f"script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" in page
    )
    assert page.count('class="timeline"') == len(release.recordings) == page.count("data:image/jpeg") / 6


def test_an_unchanged_rerun_writes_nothing_and_a_damaged_document_is_made_again(tmp_path):
    clips, out = clip_list(tmp_path, *faces(tmp_path, 2)), tmp_path / "out"
    curate(clips, out, settings=SHORT)
    whole, written = contents(out), (out / "release.json").stat().st_mtime_ns
    curate(clips, out, settings=SHORT)
    assert (out / "release.json").stat().st_mtime_ns == written
    (out / "croissant.json").write_text("damaged")
    curate(clips, out, settings=SHORT)
    assert contents(out) == whole


def test_sound_is_a_stream_on_request_and_is_never_published(shared, tmp_path):
    rows = [f"{shared / 'clips' / name},a,{name},0.5,2" for name in ("grid_lbax4n.mpg", "grid_swiz3n.mpg")]
    clips = clip_list(tmp_path, *rows, header="source,label,subject,start,end")
    release = curate(clips, tmp_path / "release", settings=SHORT | {"audio": True}, jobs=1)
    sound = release.case(release.recordings[0]).stream("audio")
    assert sound.coordinates[[0, -1]] == pytest.approx([0.5, 2], abs=1e-3)
    assert sound.values.std() > 0
    published = publish(release.root, dry_run=True, allow_unchecked_faces=True)
    assert Release.open(published.folder).stream_names == {"landmarks", "pose"}

import re

import pytest

from dembench.core import InputError
from dembench.curation.clip_list import read_clip_list


def read(folder, *lines):
    (folder / "clips.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_clip_list(folder / "clips.csv").clips


def test_usual_synonyms_and_spellings_are_understood(tmp_path):
    first, second = read(
        tmp_path,
        "URL;Diagnosis;Person ID;Start;End;Split;Site",
        r"videos\one.mp4;a;P1;1:02,5;1:00:00;Val;north",
        "https://example.org/two;A;p1;;;TRAIN;",
    )
    assert (first.id, first.path) == ("one@62.5-3600", tmp_path / "videos" / "one.mp4")
    assert (first.start, first.end, first.split, first.attributes) == (
        62.5,
        3600,
        "validation",
        {"Site": "north"},
    )
    assert (second.path, second.split, second.attributes) == (None, "train", {})
    assert (first.subject, first.label) == (second.subject, second.label)


def test_one_person_spelled_in_several_ways_is_one_subject(tmp_path):
    names = "Ren\u00e9 7", "Rene\u0301 7", "REN\u00c9\u00a0 7"
    clips = read(tmp_path, "source,label,subject", *(f"{at}.mp4,a,{name}" for at, name in enumerate(names)))
    assert len({clip.subject for clip in clips}) == 1


@pytest.mark.parametrize("time", ["75.5", "75,5", "1:15.5", "00:01:15.500", "7.55E+01"])
def test_a_time_can_be_written_in_several_ways(tmp_path, time):
    assert read(tmp_path, "source;label;subject;start", f"v.mp4;a;1;{time}")[0].start == 75.5


def test_files_with_one_name_get_ids_that_hide_their_folders(tmp_path):
    clips = read(tmp_path, "source,label,subject", "x/v.mp4,a,1", "y/v.mp4,b,2", "w.mp4,b,3")
    assert [re.sub("-[0-9a-f]{8}$", "-hash", clip.id) for clip in clips] == ["v-hash", "v-hash", "w"]
    assert clips[0].id != clips[1].id


def test_a_local_path_wins_over_a_link(tmp_path):
    (clip,) = read(tmp_path, "url,path,label,subject", "https://example.org/v,v.mp4,a,1")
    assert clip.path == tmp_path / "v.mp4"


def test_a_youtube_id_is_a_link_unless_a_file_has_that_name(tmp_path):
    (tmp_path / "dQw4w9WgXcA").mkdir()
    link, folder = read(tmp_path, "video_id,label", "dQw4w9WgXcA,a", "-aB3_xYz01Q,b")
    assert (link.id, link.source) == ("-aB3_xYz01Q", "https://www.youtube.com/watch?v=-aB3_xYz01Q")
    assert (folder.link, folder.named) == (None, False)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",b,2,,,test", "source is empty on line 3"),
        ("2.mp4,,2,,,test", "label is empty on line 3"),
        ("2.mp4,N/A,2,,,test", "label is marked as missing on line 3"),
        ("1.mp4,b,2,,,test", "source is repeated on line 2 .*line 3"),
        ("2.mp4,b,2,soon,,test", "start is not a time on line 3"),
        ("2.mp4,b,2,5,4,test", "end is not after start on line 3"),
        ("2.mp4,b,2,,,", "split is not train, validation or test on line 3"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=rf"clips\.csv: {message}"):
        read(tmp_path, "source,label,subject,start,end,split", "1.mp4,a,1,,,train", row)

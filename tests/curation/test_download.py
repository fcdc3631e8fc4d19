"""Real yt-dlp against a server on loopback."""

import json
import os
import time
from email.utils import formatdate
from itertools import pairwise

import av
import pytest
from releases import QUICK, SHORT, by_id, clip_list, contents
from servers import Reply
from videos import face_frames, write, write_audio

from dembench.core import InputError
from dembench.curation import curate, sourcing, verify
from dembench.curation.download import client
from dembench.curation.download.failures import classify
from dembench.curation.download.fetching import fetch_links
from dembench.curation.download.links import parse_link
from dembench.curation.download.pacing import retry_after_seconds
from dembench.curation.download.store import Downloads
from dembench.curation.reasons import Refusal
from dembench.curation.settings import DownloadSettings

WATCH = "https://www.youtube.com/watch?v=-aB3_xYz01Q"


@pytest.fixture
def video(tmp_path):
    return write(tmp_path / "served.mp4", face_frames()).read_bytes()


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Fetch URLs, and give for each its file or its reason code."""
    monkeypatch.setenv("PATH", "")  # so that no ffmpeg program is found

    def run(*urls, **settings):
        links, downloads = [parse_link(url) for url in urls], Downloads(tmp_path)
        chosen = DownloadSettings(**{"pause_seconds": 0, "backoff_seconds": 0.01} | settings)
        outcomes = fetch_links(links, downloads, chosen, progress=False)
        return [f.code if (f := outcomes[link].failure) else downloads.video(link) for link in links]

    return run


def page(html):
    return Reply(f"<html><head><title>A page</title></head>{html}</html>".encode(), kind="text/html")


@pytest.mark.parametrize(
    "spelling",
    [
        "-aB3_xYz01Q",
        "youtu.be/-aB3_xYz01Q?t=5",
        "https://m.youtube.com/watch?list=PL1&v=-aB3_xYz01Q&index=2",
        "www.youtube.com/shorts/-aB3_xYz01Q",
        "HTTP://www.youtube-nocookie.com/embed/-aB3_xYz01Q",
    ],
)
def test_every_spelling_of_a_youtube_video_is_one_link(spelling):
    assert parse_link(spelling).url == WATCH


@pytest.mark.parametrize("name", ["patient_007", "Subject-012", "20240131_01", "clip_01.mp4", "ftp://host/v"])
def test_a_name_is_not_sent_to_youtube(name):
    assert parse_link(name) is None


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("Sign in to confirm you\u2019re not a bot. Use --cookies-from-browser or --cookies", "blocked"),
        ("Video unavailable. This content isn't available, try again later.", "blocked"),
        ("Video unavailable. The uploader has not made this video available in your country", "blocked"),
        ("YouTube is requiring a captcha challenge before playback", "blocked"),
        ("Private video. Sign in if you've been granted access to this video", "private"),
        ("Sign in to confirm your age. This video may be inappropriate for some users.", "private"),
        ("Video unavailable. This video has been removed by the uploader", "gone"),
        ("Something that no one has seen yet", "temporary"),
    ],
)
def test_youtubes_refusals_are_told_apart(message, code):
    assert classify(f"ERROR: [youtube] abc: {message}").code == code


def test_a_rerun_asks_only_for_what_can_succeed(site, fetch, video):
    codes = {404: "gone", 410: "gone", 401: "private", 403: "blocked", 451: "blocked", 503: "temporary"}
    urls = [site.add(f"/{status}.mp4", Reply(status=status)) for status in codes]
    assert fetch(*urls) == list(codes.values())
    assert [len(site.asked(f"/{status}.mp4")) for status in codes] == [1, 1, 1, 1, 1, 4]

    for status in codes:
        site.add(f"/{status}.mp4", video)
    assert [isinstance(result, str) for result in fetch(*urls)] == [True] * 3 + [False] * 3
    site.requests.clear()
    fetch(*urls)
    assert not site.requests
    assert [path.read_bytes() for path in fetch(*urls, retry_all=True)] == [video] * 6


def test_requests_to_one_host_are_paced(site, fetch, video):
    fetch(*(site.add(f"/{name}/clip.mp4", video + name.encode()) for name in "ab"), pause_seconds=0.6)
    assert len(site.requests) == 4
    assert min(second.time - first.time for first, second in pairwise(site.requests)) > 0.2


def test_files_with_one_name_do_not_collide(site, fetch):
    files = fetch(site.add("/a/clip.mp4", b"first"), site.add("/b/clip.mp4", b"second"))
    assert [path.read_bytes() for path in files] == [b"first", b"second"]


def test_retry_after_is_honoured(site, fetch, video):
    (path,) = fetch(site.add("/v.mp4", [Reply(status=429, headers={"Retry-After": 1}), Reply(video)]))
    assert path.read_bytes() == video
    assert site.requests[1].time - site.requests[0].time >= 1
    assert 50 < retry_after_seconds(formatdate(time.time() + 60, usegmt=True)) <= 60
    assert retry_after_seconds("soon") == retry_after_seconds(None) == 0


def test_a_host_that_asks_for_a_long_rest_gets_it_also_from_a_rerun(site, fetch, video):
    urls = site.add("/1.mp4", Reply(status=429, headers={"Retry-After": 7200})), site.add("/2.mp4", video)
    assert fetch(*urls) == ["blocked"] * 2
    assert fetch(*urls, site.add("/3.mp4", video)) == ["blocked"] * 3
    assert len(site.requests) == 1


def test_a_transfer_that_keeps_dropping_resumes_where_it_was(site, fetch, video):
    (path,) = fetch(site.add("/v.mp4", Reply(video, stop_after=len(video) // 5 + 1)), retries=1)
    assert path.read_bytes() == video
    assert sum("Range" in request.headers for request in site.requests) >= 4


def test_a_page_needs_exactly_one_video(site, fetch, video):
    site.add("/1.mp4", video)
    tags = [f'<video src="/{number}.mp4"></video>' for number in (1, 2)]
    none, one, two = fetch(*(site.add(f"/page{count}", page("".join(tags[:count]))) for count in range(3)))
    assert (none, one.read_bytes(), two) == ("not_one_video", video, "not_one_video")


def test_the_height_cap_holds_and_the_sound_is_joined_on(site, fetch, tmp_path):
    site.add("/sound.m4a", write_audio(tmp_path / "sound.m4a").read_bytes())
    choices = ""
    for height in (120, 240, 480):
        made = write(tmp_path / "v.mp4", face_frames(size=(height * 4 // 3, height)))
        site.add(f"/{height}.mp4", made.read_bytes())
        choices += (
            f'<Representation id="v{height}" codecs="avc1.4d401f" height="{height}" bandwidth="{height}">'
        )
        choices += f"<BaseURL>{height}.mp4</BaseURL></Representation>"
    manifest = (
        '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" mediaPresentationDuration="PT1S"><Period>'
        f'<AdaptationSet mimeType="video/mp4">{choices}</AdaptationSet><AdaptationSet mimeType="audio/mp4">'
        '<Representation id="a" codecs="mp4a.40.2" bandwidth="9"><BaseURL>sound.m4a</BaseURL>'
        "</Representation></AdaptationSet></Period></MPD>"
    )
    (path,) = fetch(site.add("/v.mpd", Reply(manifest.encode(), kind="application/dash+xml")), max_height=300)
    with av.open(path) as merged:
        frames = list(merged.decode())
    assert [frame.height for frame in frames if isinstance(frame, av.VideoFrame)] == [240] * 10
    assert sum(frame.samples for frame in frames if isinstance(frame, av.AudioFrame)) >= 16000


def test_a_missing_fragment_fails_the_video_instead_of_leaving_a_hole(site, fetch, tmp_path):
    piece = write(tmp_path / "v.ts", face_frames()).read_bytes()
    entries = "".join(f"#EXTINF:0.4,\n{number}.ts\n" for number in range(3))
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{entries}#EXT-X-ENDLIST\n"
    url = site.add("/v.m3u8", Reply(playlist.encode(), kind="application/vnd.apple.mpegurl"))
    site.add("/0.ts", piece), site.add("/2.ts", piece)
    assert fetch(url, retries=0) == ["temporary"]
    site.add("/1.ts", piece)
    assert fetch(url)[0].read_bytes() == piece * 3


def test_an_oversized_download_is_refused(site, fetch, video, monkeypatch):
    monkeypatch.setattr(client, "MAX_BYTES", 1000)
    assert fetch(site.add("/v.mp4", video)) == ["too_large"]


def test_cookies_open_a_private_video_and_stay_private_and_unchanged(site, video, tmp_path):
    url = site.add(
        "/v.mp4", lambda asked: Reply(video, 200 if "s3cret" in asked.headers.get("Cookie", "") else 401)
    )
    clips, out, jar = clip_list(tmp_path, f"{url},a,p"), tmp_path / "out", tmp_path / "jar.txt"
    assert curate(clips, out, settings=SHORT | QUICK).recordings[0].excluded == ("private",)
    jar.write_text("s3cret")
    with pytest.raises(InputError, match="not a cookies file"):
        curate(clips, out, settings={"download.cookies": jar})
    jar.write_text(text := "# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\ts3cret\n")
    assert curate(clips, out, settings=SHORT | QUICK | {"download.cookies": jar}).kept
    assert jar.read_text() == text
    assert not any(b"s3cret" in each or b"jar.txt" in each for each in contents(out, caches=True).values())


def test_links_and_paths_in_one_list(site, video, tmp_path):
    facts = {"@context": "https://schema.org", "@type": "VideoObject", "name": "My day", "author": "A vlog"}
    facts |= {"uploadDate": "2024-03-09T10:00:00Z", "contentUrl": site.add("/v.mp4", video)}
    talk = site.add("/talk", page(f'<script type="application/ld+json">{json.dumps(facts)}</script>'))
    whole = write(tmp_path / "whole.mp4", face_frames(50, seed=3)).read_bytes()
    write(tmp_path / "local.mp4", face_frames(seed=1))
    rows = [
        f"{talk},a,p1,,",
        f"{site.add('/junk.mp4', b'junk' * 999)},a,p2,,",
        f"{site.add('/cut.mp4', whole[: len(whole) // 2])},b,p3,,",
        f"{site.add('/long.mp4', whole)},b,p4,0.4,1",
        f"{site.url}/long.mp4,b,p5,1,1.6",
        f"{(tmp_path / 'local.mp4').as_uri()},b,p6,,",
    ]
    clips = clip_list(tmp_path, *rows, header="url,label,subject,start,end")
    found = by_id(curate(clips, tmp_path / "out", settings=SHORT | QUICK))
    assert {key: row.excluded for key, row in found.items() if row.excluded} == {
        "junk": ("not_one_video",),
        "cut": ("truncated",),
    }
    assert found["talk"].page == {"title": "My day", "channel": "A vlog", "upload_date": "2024-03-09"}
    assert [found[key].measured["frames"] for key in ("long@0.4-1", "long@1-1.6")] == [15, 15]
    assert (found["long@1-1.6"].group, len(site.asked("/long.mp4"))) == ("p4", 2)

    site.add("/cut.mp4", write(tmp_path / "whole.mp4", face_frames(seed=4)).read_bytes())
    site.requests.clear()
    release = curate(clips, tmp_path / "out", settings=SHORT | QUICK)
    assert ("cut" in release.kept, {request.path for request in site.requests}) == (True, {"/cut.mp4"})

    site.add("/talk", Reply(status=403))
    assert verify(release, links=True, settings=QUICK).ok
    site.add("/cut.mp4", Reply(status=404))
    rotten = verify(release, links=True, settings=QUICK)
    assert (rotten.links["cut"], rotten.links["talk"], rotten.links["long@0.4-1"]) == (
        "gone",
        "blocked",
        "ok",
    )
    assert rotten.problems == ("These videos are gone: cut.",)


def test_a_licence_is_kept_only_where_the_page_states_one():
    assert client.page_facts({"license": "Creative Commons", "title": None}) == {
        "licence": "Creative Commons"
    }


def test_a_span_that_does_not_decode_leaves_the_others_their_download(site, tmp_path, monkeypatch):
    def failing_late(videos, *args, measure=sourcing.measure_videos, **options):
        found = measure(videos, *args, **options)
        return found | {video: Refusal("unreadable", "Damaged.") for video in videos if video.start}

    monkeypatch.setattr(sourcing, "measure_videos", failing_late)
    link = site.add("/long.mp4", write(tmp_path / "whole.mp4", face_frames(50, seed=3)).read_bytes())
    clips = clip_list(tmp_path, f"{link},a,p1,0,1", f"{link},a,p1,1,2", header="url,label,subject,start,end")
    release = curate(clips, tmp_path / "out", settings=SHORT | QUICK, jobs=1)
    assert [row.excluded for row in release.recordings] == [(), ("unreadable",)]
    assert Downloads(release.root).video(parse_link(link)).is_file()


def test_a_download_that_is_cut_short_after_a_good_span_is_fetched_again(site, tmp_path):
    whole = write(tmp_path / "whole.mkv", face_frames(150, seed=3)).read_bytes()
    link = site.add("/long.mkv", whole[: len(whole) // 2])
    clips = clip_list(
        tmp_path, f"{link},a,p1,0,0.4", f"{link},a,p1,5.5,5.9", header="url,label,subject,start,end"
    )

    def excluded():
        release = curate(clips, tmp_path / "out", settings=SHORT | QUICK, jobs=1)
        return [row.excluded for row in release.recordings]

    assert excluded() == [(), ("truncated",)]
    site.add("/long.mkv", Reply(status=404))
    assert excluded() == [(), ("truncated",)]
    site.add("/long.mkv", whole)
    assert excluded() == [(), ()]


def test_a_download_that_was_damaged_on_the_disk_is_fetched_again(site, video, fetch):
    (file,) = fetch(link := site.add("/v.mp4", video))
    file.write_bytes(video[:-1] + b"?")
    assert fetch(link)[0].read_bytes() == video
    site.requests.clear()
    os.utime(file, (0, 0))
    assert (fetch(link), site.requests) == ([file], [])

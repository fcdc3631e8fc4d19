"""Small clip lists, and ways to look at what a release holds."""

from videos import face_frames, write

SHORT = {"gate.min_seconds": 0.3}
QUICK = {"download.pause_seconds": 0, "download.backoff_seconds": 0.01}


def clip_list(folder, *rows, header="source,label,subject"):
    (folder / "clips.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return folder / "clips.csv"


def faces(folder, count, first=0):
    """Rows for `count` clips of different people, labelled a and b in turn."""
    numbers = range(first, first + count)
    for number in numbers:
        write(folder / f"{number}.mp4", face_frames(seed=number))
    return [f"{number}.mp4,{'ab'[number % 2]},p{number}" for number in numbers]


def contents(root, *, caches=False):
    files = (path for path in root.rglob("*") if path.is_file())
    named = {path.relative_to(root).as_posix(): path for path in files}
    return {name: path.read_bytes() for name, path in named.items() if caches or ".dembench" not in name}


def stamps(root):
    return {path.name: path.stat().st_mtime_ns for path in (root / "streams").glob("*.npz")}


def by_id(release):
    return {row.id: row for row in release.recordings}

"""review.html of an imported release: what was left out and why, and any pictures of each recording."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from dembench.core.cache import recording_cache
from dembench.core.pages import render
from dembench.core.release import Manifest, Recording
from dembench.curation.mri.notes import preprocessing_notes
from dembench.curation.mri.quality import FLAGS


def pictures_folder(root: Path, recording: str) -> Path:
    """The page shows each PNG or JPEG here, under its file's name."""
    return recording_cache(root, recording) / "pictures"


def cohort_notes(manifest: Manifest, rows: Sequence[Recording]) -> list[str]:
    return [*manifest.origin.notes, *preprocessing_notes(rows, manifest)] if manifest.origin else []


def cohort_review_page(root: Path, manifest: Manifest, rows: Sequence[Recording]) -> str:
    by_reason: dict[str, list[Recording]] = defaultdict(list)
    for row in rows:
        if row.excluded:
            by_reason[row.excluded[0]].append(row)
    any_pictures = any(recording_cache(root, "").parent.glob("*/pictures"))
    return render(
        "dembench.curation",
        "cohort_review.html",
        title=f"Review of {manifest.name}",
        synthetic=manifest.synthetic,
        origin=manifest.origin,
        notes=cohort_notes(manifest, rows),
        flags=FLAGS,
        offered=len(rows),
        kept=[row for row in rows if not row.excluded],
        excluded=sorted(by_reason.items()),
        pictured=[(row, found) for row in rows if any_pictures and (found := _pictures(root, row))],
    )


def _pictures(root: Path, row: Recording) -> list[tuple[str, str]]:
    """Captions and addresses. They are linked, since a large cohort's would not fit in a page."""
    return [
        (path.stem.replace("_", " ").replace("-", " "), quote(path.relative_to(root).as_posix()))
        for path in sorted(pictures_folder(root, row.id).glob("*"))
        if path.suffix in (".png", ".jpg", ".jpeg")
    ]

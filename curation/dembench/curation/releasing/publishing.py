"""`publish`: uploading a redacted copy of a release to the Hugging Face Hub."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from huggingface_hub import HfApi
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from dembench.core.disk import disk_is_full
from dembench.core.errors import CheckFailed, DembenchError, InputError
from dembench.core.files import PathLike, read_text, text_sha256, write_text
from dembench.core.folders import output_folder
from dembench.core.release import MANIFEST, STREAMS, TASKS, Release
from dembench.curation.hub import HUB_ERRORS, hub
from dembench.curation.marks import WITHDRAWN
from dembench.curation.releasing.pseudonyms import SENT, TEST_LABELS
from dembench.curation.releasing.redacting import Redaction
from dembench.curation.releasing.split_tables import DATA
from dembench.curation.releasing.staging import THUMBNAILS, VIDEOS, stage
from dembench.curation.releasing.verifying import verify
from dembench.curation.releasing.writing import RELEASE_NAMES

History = Literal["keep", "squash"]


@dataclass(frozen=True)
class Publication:
    url: str | None  # None after a dry run
    private: bool
    folder: Path  # holds exactly what is uploaded
    files: dict[str, int]  # sizes in bytes, by path
    test_labels: Path  # under the published ids, for `score` and leaderboards; not uploaded


def publish(
    release: PathLike,
    repo: str | None = None,
    *,
    dry_run: bool = False,
    public: bool = False,
    include: Collection[str] = (),
    attributes: Collection[str] = (),
    streams: bool = True,
    withhold_test_labels: bool = False,
    allow_unchecked_faces: bool = False,
    history: History | None = None,
    endpoint: str | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Publication:
    """Upload to the dataset repository `repo`, such as lab/name. A dry run contacts no one."""
    root = Release.open(release).root
    if repo is not None or not dry_run:
        try:
            validate_repo_id(repo or "")
        except ValueError:
            raise InputError("Name the dataset repository with --repo, in the form OWNER/NAME.") from None
    redaction = Redaction(include, attributes, streams, withhold_test_labels)
    with output_folder(root, "release", RELEASE_NAMES):
        opened = Release.open(root)
        if opened.manifest.restricted:
            raise CheckFailed(
                f"{root} is restricted: it wraps an imported cohort, whose rows only its owner may pass on. "
                "Share the import command and its settings instead, from which others make the same release."
            )
        redaction.check(opened)
        _refuse_unfit(opened, allow_unchecked_faces)
        staged = stage(
            opened, redaction, (repo or "dataset").rpartition("/")[2], jobs=jobs, progress=progress
        )
        url = None
        if repo and not dry_run:
            try:
                with hub(endpoint) as api:
                    url = _upload(api, root, staged, redaction.shown, repo, public, history)
            except HUB_ERRORS as error:
                if disk_is_full(error):
                    raise
                raise DembenchError(
                    f"The upload to {repo} failed: {' '.join(str(error).split())[:300]} "
                    "Check the connection and `hf auth login`, and run the same command again."
                ) from None
    files = {name: (staged.root / name).stat().st_size for name in (MANIFEST, *staged.manifest.checksums)}
    return Publication(url, not public, staged.root, files, root / TEST_LABELS)


def _refuse_unfit(release: Release, allow_unchecked_faces: bool) -> None:
    if release.manifest.published is not None:
        raise InputError(f"{release.root} is a published copy. Publish the release that it was made from.")
    if release.manifest.face_model is None and not allow_unchecked_faces:
        raise CheckFailed(
            f"The faces in {release.root} were not checked, so one person under two names may be on both "
            "sides of its split. Curate it with a face model, or pass --allow-unchecked-faces."
        )
    if problems := verify(release).problems:
        raise CheckFailed(f"{release.root} does not verify: {problems[0]} Run `dembench curate` again.")


def _upload(
    api: HfApi, root: Path, staged: Release, shown: set[str], repo: str, public: bool, history: History | None
) -> str:
    # What each repository has been shown. Without a note, its history may hold any label.
    note = root / SENT / text_sha256(repo)[:24]
    sent = set(read_text(note).splitlines()) if note.is_file() else {"test labels"}
    takes_back = not sent <= shown or (root / WITHDRAWN).exists()
    # A repository that exists keeps its visibility, whatever is asked for here.
    created = api.create_repo(repo, repo_type="dataset", private=True, exist_ok=True)
    repo = created.repo_id
    found = api.dataset_info(repo)
    if not found.private and not public:
        raise CheckFailed(f"{repo} exists and is public. Name another repository, or pass --public.")
    has_earlier = any(file.rfilename == MANIFEST for file in found.siblings or ())
    if has_earlier and history is None and (takes_back or (public and found.private)):
        raise CheckFailed(
            f"{repo} holds an earlier version, and its history would still show what this one leaves out. "
            "Pass --history squash to erase the earlier versions for good, or --history keep."
        )
    # Noted first, since an upload may arrive although this process never hears that it did.
    write_text(note, "\n".join(sorted(shown | sent if has_earlier or note.is_file() else shown)))
    api.upload_folder(
        repo_id=repo,
        repo_type="dataset",
        folder_path=staged.root,
        commit_message="Publish a dembench release",
        delete_patterns=[f"{folder}/*" for folder in (STREAMS, VIDEOS, THUMBNAILS, TASKS)]
        + [f"{DATA}/*.parquet"],
    )
    if history == "squash":
        api.super_squash_history(repo, repo_type="dataset")
        write_text(note, "\n".join(sorted(shown)))
    if public and found.private:
        api.update_repo_settings(repo, repo_type="dataset", private=False)
    return str(created)

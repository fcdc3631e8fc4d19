"""Releases: a folder with one row for each recording, its streams and its tasks."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from dembench.core.cache import file_stamp
from dembench.core.capture import PICTURE_FACTS, picture_facts
from dembench.core.classes import name_key
from dembench.core.committing import commit, finish_commit
from dembench.core.errors import InputError, examples, suggestion
from dembench.core.files import PathLike, read_text, sha256, to_json_lines
from dembench.core.model import Case
from dembench.core.stored import FORMAT_VERSION, document_text, parse, read_document
from dembench.core.stream import Span, StreamFile
from dembench.core.task import ROLES, HeldOut, Role, Task

MANIFEST = "release.json"
RECORDINGS = "recordings.jsonl"
CARD = "README.md"
TASKS = "tasks"
STREAMS = "streams"
TIES = "ties.jsonl"


@dataclass(frozen=True)
class Evidence:
    """A measurement that failed the gate."""

    measure: str
    value: float
    threshold: float
    setting: str


@dataclass(frozen=True)
class Recording:
    id: str
    subject: str  # a person
    group: str  # the people who must stay on one side of any split
    label: str  # empty if it is withheld
    split: Role | None
    excluded: tuple[str, ...] = ()  # reason codes; empty when kept
    explanations: tuple[str, ...] = ()  # a sentence for each code
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by code, for those that were measured
    kept_by_decision: bool = False
    source: str | None = None
    content: str | None = None  # SHA-256 of that video
    start: float | None = None
    end: float | None = None
    spans: tuple[Span, ...] | None = None  # what models may use; None for all of it
    unusable: tuple[tuple[float, float, str], ...] = ()  # the rest: start, end and a reason code
    page: dict[str, str] = field(default_factory=dict)  # what a link's page said, such as its title
    attributes: dict[str, str] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)
    streams: dict[str, StreamFile] = field(default_factory=dict)
    coding: dict[str, dict[str, float]] = field(default_factory=dict)  # raters' marks, by dimension and rater
    # What goes with the label by definition, such as a test's score. No model or audit sees it.
    clinical: dict[str, str] = field(default_factory=dict)
    person: str = ""  # what a loader knows the subject by, however their name is spelled next time

    def units(self, held_out: HeldOut) -> list[str]:
        """What it is part of that must not lie on both sides of a split."""
        if held_out == "session":
            return [f"session {name_key(self.subject)} {self.attributes.get('session')}"]
        return [f"subject {name_key(self.subject)}", f"group {self.group}"]


@dataclass(frozen=True, order=True)
class Tie:
    """Why two recordings, and so their subjects, are in one group."""

    kind: str
    a: str  # a recording's id
    b: str
    evidence: str


@dataclass(frozen=True)
class Origin:
    """The folder that an imported release wraps, and what the import made of it."""

    layout: str
    folder: str  # absolute
    beside: str  # the same, relative to the release, for when both move together
    tables: dict[str, str]  # SHA-256 of those that were read, by path from the folder
    notes: tuple[str, ...]
    unmatched: dict[str, list[str]]  # the files and rows that are in no recording, by reason


@dataclass(frozen=True)
class Manifest:
    name: str
    synthetic: bool
    tasks: tuple[str, ...]  # the first is the default
    settings: dict[str, Any]
    versions: dict[str, str]
    checksums: dict[str, str]  # SHA-256 by path within the release
    face_model: str | None = None  # that compared the faces
    face_note: str = ""  # or why none did
    split_supplied: bool = False
    withdrawn: int = 0  # recordings
    published: tuple[str, ...] | None = None  # in a published copy: what it includes beyond the least
    labels_withheld: bool = False
    audit: str = ""  # its verdict, if one was run on these rows
    placed: dict[str, Role] = field(default_factory=dict)  # everyone ever placed, by hash
    origin: Origin | None = None  # None if it was curated
    restricted: bool = False  # its rows may not be passed on
    # The recordings that shaped everyone's streams, as through a study template. "" is one that has left.
    learnt_from: tuple[str, ...] = ()


@dataclass(frozen=True)
class Release:
    root: Path
    manifest: Manifest = field(repr=False)
    recordings: tuple[Recording, ...] = field(repr=False)

    @classmethod
    def open(cls, folder: PathLike | Release) -> Release:
        if isinstance(folder, Release):
            return folder
        root = Path(folder)
        finish_commit(root)
        if not (root / MANIFEST).is_file():
            raise InputError(
                f"{root} is not a release: it has no {MANIFEST}. "
                "Make one with `dembench curate` or `dembench import`."
            )
        stamp, manifest = file_stamp(root / MANIFEST), read_document(root / MANIFEST, Manifest)
        recordings = _read_lines(root / RECORDINGS, Recording)
        finish_commit(root)
        rewritten_meanwhile = file_stamp(root / MANIFEST) != stamp
        return cls.open(root) if rewritten_meanwhile else cls(root, manifest, recordings)

    @cached_property
    def ties(self) -> tuple[Tie, ...]:
        return _read_lines(self.root / TIES, Tie) if TIES in self.manifest.checksums else ()

    @cached_property
    def kept(self) -> dict[str, Recording]:
        """The recordings that were not excluded, by id."""
        return {row.id: row for row in self.recordings if not row.excluded}

    @cached_property
    def stream_names(self) -> frozenset[str]:
        return frozenset(name for row in self.kept.values() for name in row.streams)

    @cached_property
    def data(self) -> Path | None:
        """The folder that an imported release wraps."""
        if (origin := self.manifest.origin) is None:
            return None
        places = Path(origin.folder), (self.root / origin.beside).resolve()
        return next((place for place in places if place.is_dir()), places[0])

    @property
    def remake(self) -> str:
        return f"Run `dembench {'import' if self.manifest.origin else 'curate'}` again."

    def task(self, name: str | None = None, *, checked: bool = True) -> Task:
        names = self.manifest.tasks
        if not names:
            raise InputError(
                f"{self.root} has no task, because its kept recordings hold fewer than two classes. "
                f"Its {CARD} shows what was excluded and why."
            )
        if name is not None and name not in names:
            raise InputError(f"{self.root} has no task '{name}'. {suggestion(name, names)}")
        path = self.root / TASKS / f"{name or names[0]}.json"
        task = read_document(path, Task)
        if not checked:
            return task
        # A holdout repeats the split column, so an edit to only one of them must not pass.
        kept, holdout = self.kept, len({(row.repeat, row.fold) for row in task.assignments}) == 1

        def withheld(role: Role) -> bool:
            return self.manifest.labels_withheld and role == "test"

        strays = [
            row.id
            for row in task.assignments
            if row.id not in kept
            or (task.label_map.get(kept[row.id].label) not in task.classes and not withheld(row.role))
            or (holdout and kept[row.id].split != row.role)
        ]
        if strays:
            raise InputError(
                f"{path} and {RECORDINGS} disagree on the label, split or exclusion of "
                f"{examples(strays)}. {self.remake}"
            )
        return task

    def case(self, recording: Recording, facts: Collection[str] = ()) -> Case:
        known = self.facts(recording, facts) if facts else {}
        return Case(recording.id, recording.streams, self.root, recording.spans, known, self.data)

    def facts(self, recording: Recording, names: Collection[str]) -> dict[str, str]:
        """Those that the recording has of these measurements and attributes, in any letter case."""
        filmed = "video" in recording.streams and not PICTURE_FACTS.isdisjoint(map(str.casefold, names))
        if filmed and recording.id not in self._pictures:
            self._pictures[recording.id] = picture_facts(self.case(recording))
        every = self._pictures.get(recording.id, {}) | recording.attributes | recording.measured
        known = {name.casefold(): str(value) for name, value in every.items()}
        return {name: known[name.casefold()] for name in names if name.casefold() in known}

    @cached_property
    def _pictures(self) -> dict[str, dict[str, float]]:
        return {}

    def damaged(self, names: Sequence[str]) -> list[str]:
        """Those of the release's files that are missing, lie outside it, or do not have their checksum."""

        def intact(name: str) -> bool:
            inside = not Path(name).anchor and ".." not in Path(name).parts
            path = self.root / name
            return inside and path.is_file() and sha256(path) == self.manifest.checksums.get(name)

        with ThreadPoolExecutor(4) as threads:
            return [name for name, whole in zip(names, threads.map(intact, names), strict=True) if not whole]


def split_sizes(recordings: Sequence[Recording], labels: Sequence[str]) -> dict[Role, list[tuple[int, int]]]:
    """For each split and label, the number of subjects and of recordings."""

    def size(role: Role, label: str) -> tuple[int, int]:
        subjects = [row.subject for row in recordings if row.split == role and row.label == label]
        return len(set(subjects)), len(subjects)

    return {role: [size(role, label) for label in labels] for role in ROLES}


def write_release(
    root: Path,
    manifest: Manifest,
    recordings: Sequence[Recording],
    tasks: Sequence[Task],
    ties: Sequence[Tie],
    documents: Mapping[str, bytes],
    dropped: Collection[str] = (),
) -> Release:
    """Write the tables, the documents and the manifest as one, with their checksums added to its own.

    `dropped` are files of the version before that go in the same step.
    """
    files = {RECORDINGS: to_json_lines(recordings).encode(), TIES: to_json_lines(ties).encode(), **documents}
    for task in tasks:
        # On one line, as json indents in Python, and a task can have a million assignments.
        document = {"format_version": FORMAT_VERSION, **task.to_dict()}
        files[f"{TASKS}/{task.name}.json"] = to_json_lines([document]).encode()
    checksums = manifest.checksums | {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    record = document_text(asdict(manifest) | {"checksums": dict(sorted(checksums.items()))})
    commit(root, {**dict.fromkeys(dropped), **files, MANIFEST: record})
    return Release.open(root)


def _read_lines[T](path: Path, kind: type[T]) -> tuple[T, ...]:
    shape = TypeAdapter(kind)
    lines = enumerate(read_text(path).split("\n"), start=1)
    return tuple(parse(line, shape, f"{path}, line {number},") for number, line in lines if line)

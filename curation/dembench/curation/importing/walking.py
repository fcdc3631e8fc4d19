"""Listing a data folder once, and matching its paths to patterns. No file is opened."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dembench.core.errors import InputError, examples
from dembench.core.folders import WORK_FOLDER
from dembench.core.limits import refuse_over
from dembench.core.release import MANIFEST
from dembench.curation.importing.cohort import Account

SYNTH_RECORD = "synth.json"
_CLUTTER = {"Thumbs.db", "desktop.ini", SYNTH_RECORD}
MAX_PATTERN = 1000  # characters
MAX_WILDCARDS = 8  # in one name; the time to match grows with their number as a power
_NAMED_EACH = 5  # of a folder's unmatched files; more are counted


@dataclass(frozen=True)
class Folder:
    path: str  # from the root, with a slash at its end unless it is the root
    files: list[str]  # in no order
    entries: int  # as `size_of` counts them

    def unmatched(self, names: Sequence[str]) -> list[str]:
        if len(names) > _NAMED_EACH:
            return [f"{self.path or './'} ({len(names)} files, such as {min(names)})"]
        return [self.path + name for name in sorted(names)]


def walk(root: Path, account: Account) -> Iterator[Folder]:
    """Follows links, each folder once. Hidden entries, and releases kept among the data, are passed over."""

    def unreadable(error: OSError) -> None:
        account.unmatched[f"cannot be listed: {error.strerror}"].append(account.name(error.filename))

    seen: set[tuple[int, int | str]] = set()
    for place, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        path = f"{place[len(str(root)) :]}/".replace(os.sep, "/").lstrip("/")
        found = os.stat(place)  # noqa: PTH116 - a Path for each of 50,000 folders is slow
        real = found.st_dev, found.st_ino or path  # some file systems number no files
        if real in seen:
            account.unmatched["is a link to a folder that was read already"].append(path)
        if real in seen or (path and WORK_FOLDER in folders and MANIFEST in files):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        visible = [name for name in files if name[0] != "."]
        yield Folder(path, [name for name in visible if name not in _CLUTTER], len(visible))


def compile_pattern(setting: str, pattern: str, fields: Collection[str]) -> re.Pattern[str]:
    """`{field}` and `*` each stand for text within one name. Letter case does not count."""
    place, fix = f"Setting 'paths.{setting}'", "Write a simpler pattern."
    refuse_over(place, len(pattern), MAX_PATTERN, "characters", fix)
    pattern = re.sub(r"\*+", "*", pattern.replace("\\", "/"))
    most = max(name.count("*") + name.count("{") for name in pattern.split("/"))
    refuse_over(place, most, MAX_WILDCARDS, "fields and stars in one name", fix)
    parts, used = [], set()
    for part in re.split(r"(\{[^{}]*\}|\*)", pattern.strip("/").removeprefix("./")):
        field = part[1:-1] if part[:1] + part[-1:] == "{}" else None
        if field is None:
            parts.append("[^/]*?" if part == "*" else re.escape(part))
        elif field in fields:
            parts.append(f"(?P={field})" if field in used else f"(?P<{field}>[^/]+)")
            used.add(field)
        else:
            raise InputError(f"{place} holds {part}. Its fields are: {examples(fields) or 'none'}.")
    if "subject" in fields and "subject" not in used and pattern:
        raise InputError(f"{place} needs {{subject}}, to say whose a file is.")
    return re.compile("".join(parts), re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    kind: str
    path: str
    fields: dict[str, str]
    entries: int | None  # of a folder


def match_paths(
    account: Account,
    patterns: Mapping[str, re.Pattern[str]],
    endings: Mapping[str, tuple[str, ...]],
    folder_kinds: Collection[str],
) -> Iterator[Match]:
    """Each path goes to the first kind whose pattern and file endings it fits, or else into the account."""
    for folder in walk(account.root, account):
        path = folder.path.removesuffix("/")
        for kind in folder_kinds:
            found = patterns[kind].fullmatch(path) if kind in patterns else None
            if found and any(name.lower().endswith(endings[kind]) for name in folder.files):
                yield Match(kind, path, found.groupdict(), folder.entries)
                names = [name for name in folder.files if not name.lower().endswith(endings[kind])]
                break
        else:
            names = folder.files
        strays = []
        for name in sorted(names):
            for kind in (kind for kind in patterns if kind not in folder_kinds):
                if name.lower().endswith(endings[kind]) and (
                    found := patterns[kind].fullmatch(folder.path + name)
                ):
                    yield Match(kind, folder.path + name, found.groupdict(), None)
                    break
            else:
                strays.append(name)
        if strays:
            account.unmatched["fits no path pattern"] += folder.unmatched(strays)

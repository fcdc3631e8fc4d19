"""The copy of a release that may be published. It is built up from the least, so a new field is private."""

import copy
import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from dembench.core.errors import InputError, examples, suggestion
from dembench.core.release import STREAMS, Manifest, Recording, Release, Tie
from dembench.curation.download.links import stored_link

INCLUDABLE = ("links", "titles", "names", "paths", "thumbnails", "video")


@dataclass(frozen=True)
class Redaction:
    include: Collection[str]
    attributes: Collection[str]
    streams: bool
    withhold_labels: bool

    def check(self, release: Release) -> None:
        known = {name for row in release.recordings for name in row.attributes}
        for kind, chosen, choices in (
            ("include", self.include, INCLUDABLE),
            ("attribute", self.attributes, known),
        ):
            for name in chosen:
                if name not in choices:
                    raise InputError(f"--{kind} cannot be '{name}'. {suggestion(name, choices)}")
        unlinked = [key for key, row in release.kept.items() if not stored_link(row.source)]
        if not self.streams and unlinked:
            logging.getLogger("dembench").warning(
                "No one can rebuild these local files: %s.", examples(map(repr, unlinked))
            )
        if not self.streams and ("links" not in self.include or self.withhold_labels):
            raise InputError(
                "Without streams, others need every link to rebuild them, and a link gives its label away. "
                "Pass --include links, and withhold no labels."
            )

    @property
    def shown(self) -> set[str]:
        """Everything that a copy shows and could be made to leave out."""
        flags = {"streams": self.streams, "test labels": not self.withhold_labels}
        return {
            *self.include,
            *(f"attribute {name}" for name in self.attributes),
            *(name for name in flags if flags[name]),
        }

    def hides(self, row: Recording) -> bool:
        """An excluded row is hidden too, since it may be of someone who is tested, now or later."""
        return self.withhold_labels and row.split not in ("train", "validation")

    def row(self, row: Recording, pseudonym: Callable[[str, str], str]) -> Recording:
        hidden, key = self.hides(row), pseudonym("r", row.id)
        bare = hidden or row.split is None  # nothing is gained by naming someone who was left out
        include, link = () if bare else self.include, stored_link(row.source)
        source = None
        if link and "links" in include:
            parts = urlsplit(link.url)
            source = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # without any password
        elif not link and "paths" in include:
            source = row.source
        streams = {
            name: file
            for name, file in row.streams.items()
            if self.streams and row.split and not file.external
        }
        return Recording(
            id=key,
            subject=row.subject if "names" in include else pseudonym("s", row.subject),
            group=pseudonym("g", row.group),
            label="" if hidden else row.label,
            split=row.split,
            excluded=row.excluded,
            # Only the gate's own sentences are sure to name no one.
            explanations=tuple(
                text if code in row.evidence else ""
                for code, text in zip(row.excluded, row.explanations, strict=True)
            ),
            evidence=row.evidence,
            kept_by_decision=row.kept_by_decision,
            source=source,
            start=row.start,
            end=row.end,
            spans=row.spans,
            unusable=row.unusable,
            page={
                name: text
                for name, text in row.page.items()
                if "titles" in include or (name == "licence" and not hidden)
            },
            attributes={
                name: text for name, text in row.attributes.items() if name in self.attributes and not bare
            },
            measured=row.measured,
            streams={name: replace(file, path=f"{STREAMS}/{key}.npz") for name, file in streams.items()},
        )

    def manifest(self, original: Manifest, name: str, checksums: dict[str, str]) -> Manifest:
        settings = copy.deepcopy(original.settings)
        settings.get("identity", {}).pop("ignore_channels", None)
        return Manifest(
            name=settings.get("name") or name,  # the clip list's own name may hold anything
            synthetic=original.synthetic,
            tasks=original.tasks,
            settings=settings,
            versions=original.versions,
            checksums=checksums,
            face_model=original.face_model,
            face_note=original.face_note,
            split_supplied=original.split_supplied,
            withdrawn=original.withdrawn,
            audit="" if self.withhold_labels else original.audit,  # it was worked out from every label
            published=tuple(sorted(set(self.include))),
            labels_withheld=self.withhold_labels,
        )


def redacted_ties(release: Release, ids: dict[str, str]) -> list[Tie]:
    return sorted(Tie(t.kind, min(ids[t.a], ids[t.b]), max(ids[t.a], ids[t.b]), "") for t in release.ties)

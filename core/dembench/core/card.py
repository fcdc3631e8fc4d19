"""The one part of a dataset card that is written after the release: the audit's verdict."""

import re
from dataclasses import asdict, replace

from dembench.core.committing import commit
from dembench.core.errors import InputError
from dembench.core.files import read_text, text_sha256
from dembench.core.folders import output_folder
from dembench.core.pages import markdown_text
from dembench.core.release import CARD, MANIFEST, Release
from dembench.core.stored import document_text

_SECTION = re.compile(r"^## Shortcut audit\n.*?(?=^## |\Z)", re.DOTALL | re.MULTILINE)


def audit_section(verdict: str) -> str:
    unknown = "None has been run on this version, so how the clips were filmed may give their labels away."
    return f"## Shortcut audit\n\n{markdown_text(verdict) or unknown}\n\n"


def record_audit(release: Release, verdict: str) -> None:
    root = release.root
    with output_folder(root, "release", (MANIFEST,)):
        now = Release.open(root)
        if now.recordings != release.recordings:
            raise InputError(f"{root} changed during the audit. Run it again.")
        manifest, card = now.manifest, read_text(root / CARD)
        text, found = _SECTION.subn(lambda _: audit_section(verdict), card, 1)
        card = text if found else f"{card}\n{audit_section(verdict)}"
        audited = replace(manifest, audit=verdict, checksums=manifest.checksums | {CARD: text_sha256(card)})
        commit(root, {CARD: card, MANIFEST: document_text(asdict(audited))})

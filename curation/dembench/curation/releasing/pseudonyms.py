"""Pseudonyms for a published copy: the same in every version, and not to be guessed without the key."""

import hmac
import secrets
from collections.abc import Callable
from pathlib import Path

from dembench.core.files import read_text, write_text
from dembench.core.folders import WORK_FOLDER

KEY, SENT = "private/key.txt", "private/sent"
IDS, TEST_LABELS = PRIVATE_TABLES = "private/ids.jsonl", "private/test-labels.jsonl"
UPLOAD = f"{WORK_FOLDER}/upload"


def keep_key(root: Path, key: str) -> None:
    (root / KEY).parent.mkdir(mode=0o700, exist_ok=True)
    write_text((root / KEY).with_name(".gitignore"), "*\n")
    write_text(root / KEY, key)


def pseudonyms(root: Path) -> Callable[[str, str], str]:
    """A function from a letter and a name to that letter and twelve hexadecimal digits."""
    if not (root / KEY).is_file():
        keep_key(root, secrets.token_hex(32) + "\n")
    key = read_text(root / KEY).strip().encode()
    return lambda letter, name: letter + hmac.new(key, f"{letter} {name}".encode(), "sha256").hexdigest()[:12]

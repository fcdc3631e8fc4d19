"""Damaged copies of a file: in its bytes, in its words, or inside its archive."""

import gzip
import io
import re
import struct
import zipfile

WORDS = [
    *("", " ", "0", "-1", "-0", "1e-320", "1e38", "1e308", "1e999", "nan", "inf", "-inf", "0x10", "1_0"),
    *("1.", "1e3", "65536", "4294967296", "99999999999", "9" * 20, "9" * 400, "9" * 5000, "1,5", "50%"),
    *("99:99:99", "\u0663", "\xb2", "true", "null", "NA", "?", "#REF!", "=1+1", "'", '"', '""', "\\"),
    *("\\u0000", "\\ud800", "\0", "\r", "\n", "\t", "\ufeff", "\u2028", "\u0130", "\xdf", "\U0001f600"),
    *("[]", "{}", "[[1]]", '{"a": 1}', "[" * 3000, "a." * 3000 + "a", "a" * 300, "a" * 60_000, "1" * 60_000),
    *(" " * 60_000 + "a", "*" * 40 + "x", "{subject}", "{}{", ".", "..", "/", "~x", "file:", "file://["),
    *("http://[", "http://:0", "www.", "https://youtu.be/", "x.csv", "x.nii", "x.mp4", "label", "id"),
    *("0000-00-00", "0001-01-01", "9999-12-31", "31/02/2010", "1/2/3", "2010-03-01+25:00", "1 Mar 2010 UTC"),
]
NUMBERS = [
    *(struct.pack("<h", n) for n in (0, 1, -1, 7, 2**15 - 1)),
    *(struct.pack(order, n) for order in ("<i", ">i") for n in (0, -1, -(2**31), 2**30, 2**31 - 1)),
    *(struct.pack("<f", n) for n in (float("nan"), float("inf"), 3e38, 1e-44)),
    *(struct.pack("<d", n) for n in (float("nan"), 1e308)),
    struct.pack("<q", 2**40),
]
_WORD = re.compile(rb'[^\s,;="<>\[\]{}():\\]+')


def mutated(content, random):
    """One to three changes. `random` is a `random.Random`."""
    if content.startswith(b"PK") and random.random() < 0.8:
        return _in_archive(content, random)
    if content.startswith(b"\x1f\x8b") and random.random() < 0.8:
        return gzip.compress(mutated(gzip.decompress(content), random))
    is_text = content.isascii() and b"\0" not in content
    changes = [_word] * 6 + [_line, _bytes] if is_text else [_number] * 4 + [_bytes] * 3 + [_word]
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        content = random.choice(changes)(content or b"0", random)
    return content


def _word(content, random):
    words = list(_WORD.finditer(content))
    if not words:
        return content
    old = random.choice(words)
    new = random.choice(WORDS).encode() if random.random() < 0.85 else random.choice(words)[0]
    new = random.choice((new, new, new, old[0] + new, new + old[0]))
    if random.random() < 0.2 and len(new) < 500:  # wherever it stands
        return _WORD.sub(lambda word: new if word[0] == old[0] else word[0], content)
    return content[: old.start()] + new + content[old.end() :]


def _line(content, random):
    lines = content.splitlines(keepends=True)
    line = lines.pop(random.randrange(len(lines)))
    for _ in range(random.randrange(3)):
        lines.insert(random.randint(0, len(lines)), line)
    return b"".join(lines)


def _number(content, random):
    new = random.choice(NUMBERS)
    at = random.randrange(min(len(content), random.choice((128, 600, len(content)))))
    at -= at % random.choice((1, len(new)))
    return content[:at] + new + content[at + len(new) :]


def _bytes(content, random):
    at, size = random.randrange(len(content)), random.choice((1, 1, 2, 8))
    before, after, noise = content[:at], content[at + size :], random.randbytes(size)
    flipped = before + bytes([content[at] ^ 1 << random.randrange(8)]) + content[at + 1 :]
    return random.choice(
        (before, before + after, before + noise + content[at:], before + noise + after, flipped)
    )


def _in_archive(content, random):
    made = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as given, zipfile.ZipFile(made, "w") as archive:
        names = given.namelist()
        chosen = random.choice(names + [name for name in names if "sheets/" in name] * len(names))
        for name in names:
            archive.writestr(name, mutated(given.read(name), random) if name == chosen else given.read(name))
    return made.getvalue()

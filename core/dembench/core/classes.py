"""Which classes there are, and which of two is the positive one."""

import unicodedata
from collections.abc import Iterable, Sequence

from dembench.core.errors import InputError, suggestion

_POSITIVE = {"1", "yes", "positive", "case", "patient", "dementia", "demented", "ad", "mci"}
_NEGATIVE = {
    "0",
    "no",
    "negative",
    "control",
    "healthy",
    "normal",
    "normotypical",
    "neurotypical",
    "cn",
    "hc",
    "nondemented",
}


def name_key(name: str) -> str:
    """The form in which names are compared: letter case, spacing and how an accent is stored do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def class_key(name: str) -> str:
    """As `name_key`, less a full stop. `1.0` and `TRUE` are `1`, as spreadsheets and pandas write it."""
    key = name_key(name).removesuffix(".").removesuffix(".0")
    return {"true": "1", "false": "0"}.get(key, key)


def find_class(name: str, classes: Sequence[str]) -> int | None:
    keys = [class_key(known) for known in classes]
    return keys.index(class_key(name)) if class_key(name) in keys else None


def obvious_positive(classes: Sequence[str]) -> str | None:
    """The positive one of two classes, where their names leave no doubt."""
    for positive, negative in (classes, classes[::-1]):
        if class_key(positive) in _POSITIVE and class_key(negative) in _NEGATIVE:
            return positive
    return None


def order_classes(names: Iterable[str], positive: str | None) -> tuple[str, ...]:
    """Sort the classes. Of two, the named or obvious positive one comes second."""
    classes = sorted(set(names))
    if positive is None:
        positive = obvious_positive(classes) if len(classes) == 2 else None
    elif len(classes) > 2:
        raise InputError(
            f"A positive class applies to two classes, and there are {len(classes)}. Leave it out."
        )
    if positive is not None:
        at = find_class(positive, classes)
        if at is None:
            raise InputError(
                f"The positive class '{positive}' is not a label. {suggestion(positive, classes)}"
            )
        classes.append(classes.pop(at))
    return tuple(classes)

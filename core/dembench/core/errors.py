"""The errors that a user is meant to read. Each says what is wrong, where, and how to fix it."""

from collections.abc import Iterable
from difflib import get_close_matches


class DembenchError(Exception):
    """A problem that the command line reports without a traceback."""

    exit_code = 1


class CheckFailed(DembenchError):
    """The input was understood and breaks a rule, such as one person on both sides of a split."""


class InputError(DembenchError):
    """A file, column or setting cannot be used as it is."""

    exit_code = 2


def examples(items: Iterable[object], most: int = 5) -> str:
    """List the first few items, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the choice nearest to a mistyped word, or else the choices."""
    known = sorted(choices)
    folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"The choices are: {examples(known, 20)}." if known else "There are none to choose from."

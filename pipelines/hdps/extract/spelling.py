"""Labels that people type, such as categories and group names, come in spellings that mean the same."""

from collections.abc import Iterable
from unicodedata import normalize


def one_spelling(texts: Iterable[str]) -> dict[str, str]:
    """For each text, the least of those that differ from it only in case, spacing, encoding or a final full stop."""
    first: dict[str, str] = {}
    return {text: first.setdefault(_plain(text), text) for text in sorted(texts)}


def _plain(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split()).removesuffix(".")

"""Keeps database passwords out of whatever is shown or written."""

import re
from urllib.parse import unquote

_IN_ADDRESS = re.compile(r"(://?[^\s:/]*):\S*@")  # one slash is a URL that was taken for a path
_AS_OPTION = re.compile(r"((?:password|(?<![\w/])(?:passwd|pass|pwd|pw|secret)) ?= ?)[^\s&]+", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _AS_OPTION.sub(r"\1***", _IN_ADDRESS.sub(r"\1:***@", text))


def holds_password(source: str) -> bool:
    """Not left to urlsplit, which misses a password that holds a slash or a hash, or follows a name with an @."""
    return bool(re.match(r"\w+://[^/]*:.*@", source, re.DOTALL) or _AS_OPTION.search(unquote(source)))

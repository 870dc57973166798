"""Keeps database passwords out of whatever is shown or written."""

import re

_IN_ADDRESS = re.compile(r"(://?[^\s:/]*):\S*@")  # one slash is a URL that was taken for a path
_AS_OPTION = re.compile(r"(password=)[^\s&]+", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _AS_OPTION.sub(r"\1***", _IN_ADDRESS.sub(r"\1:***@", text))

"""A study file as plain data that remembers its lines. Scalars stay as typed, so that 042 and 578.0 are codes."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.study.secrets import without_passwords

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 30

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Place, int] = {}
        self.unset: dict[Place, str] = {}
        """Environment variables that are named and not set. That is a fault only where the value is used."""
        self._values = self._characters = 0
        root = self._compose(self._read())
        if not isinstance(root, yaml.MappingNode):
            raise self.error("a study file is a list of `key: value` lines; `rxvigil init` writes one to start from")
        self.data: dict[str, Any] = self._plain(root, ())

    def error(self, problem: str, line: int | None = None) -> StudyError:
        where = f"{self.path}, line {line}" if line else self.path
        return StudyError(without_passwords(f"{where}: {problem}"))

    def drop(self, place: Place) -> None:
        """Forget a key, if it is there."""
        self._parent(place).pop(place[-1], None)
        self.lines = {at: line for at, line in self.lines.items() if at[: len(place)] != place}
        self.unset = {at: name for at, name in self.unset.items() if at in self.lines}

    def replace(self, place: Place, value: object) -> None:
        self._parent(place)[place[-1]] = value
        self.lines.pop(place, None)
        self.unset.pop(place, None)

    def _parent(self, place: Place) -> Any:
        parent: Any = self.data
        for step in place[:-1]:
            parent = parent[step]
        return parent

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise self.error(f"the study file cannot be read ({error.strerror})") from None
        if len(content) > MAX_BYTES:
            raise self.error(f"a study file may have at most {MAX_BYTES:,} bytes")
        return content.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as text pasted from a web page has

    def _compose(self, content: bytes) -> yaml.Node | None:
        try:
            self._refuse_deep_nesting(content)
            root: yaml.Node | None = yaml.compose(content, _Loader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, content) from None
        except yaml.YAMLError:
            raise self.error("this is not plain UTF-8 text; save it again as UTF-8") from None
        return root

    def _refuse_deep_nesting(self, content: bytes) -> None:
        """The C composer recurses with no limit of its own."""
        depth = 0
        for event in yaml.parse(content, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self.error(f"values may be nested at most {MAX_DEPTH} deep")

    def _syntax_error(self, error: yaml.MarkedYAMLError, content: bytes) -> StudyError:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        text = b"".join(content.splitlines()[line - 1 : line])
        if b"\t" in text:
            remedy = "indent with spaces, not tabs"
        elif b"${" in text:
            remedy = "inside [ ] or { }, put quotes around a value that has ${NAME}"
        else:
            remedy = "check the indentation, brackets, quotes and the space after each colon, here and just above"
        return self.error(f"this is not valid YAML ({error.problem}); {remedy}", line)

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        self.lines.setdefault(place, _line(node))
        if isinstance(node, yaml.MappingNode):
            entries = self._entries(node, len(place))
            self.lines.update({(*place, name): line for name, (line, _) in entries.items()})
            return {name: self._plain(value, (*place, name)) for name, (_, value) in entries.items()}
        self._count(node, len(place))
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, index)) for index, item in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        return _VARIABLE.sub(lambda match: self._variable(match[1], place), node.value)

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[int, yaml.Node]]:
        """Each key's line and value, with those that `<<` merges in."""
        self._count(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise self.error("`<<` takes a mapping, or a list of them", _line(node))
        own: dict[str, tuple[int, yaml.Node]] = {}
        merged: dict[str, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise self.error("a key must be a plain name", _line(key))
            if key.tag.endswith(":merge"):
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._entries(source, depth + 1) | merged
            elif key.value in own:
                raise self.error(f"'{key.value}' is already given on line {own[key.value][0]}; keep one", _line(key))
            else:
                own[key.value] = (_line(key), value)
        return merged | own

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS or depth > MAX_DEPTH:
            limits = f"at most {MAX_VALUES:,} values and {MAX_CHARACTERS:,} characters, nested at most {MAX_DEPTH} deep"
            raise self.error(f"with its aliases written out, a study may have {limits}", _line(node))

    def _variable(self, name: str, place: Place) -> str:
        if not os.environ.get(name):
            self.unset.setdefault(place, name)
        return os.environ.get(name, "")


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1

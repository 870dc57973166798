"""Turns a study file into its design's model, or into one message about its first fault."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rxvigil.pipelines.study.document import Document, Place
from rxvigil.pipelines.study.section import Section

Model = TypeVar("Model", bound=Section)

_LIST = "should be a list, such as [a, b]"
_WHOLE = "should be a whole number, with no separators"
_NUMBER = "should be a number, with a point for decimals"
_DATE = "should be a date, written YYYY-MM-DD"
_PLAIN_WORDS = {
    "dict_type": "should be a group of `name: value` pairs",
    "list_type": _LIST,
    "tuple_type": _LIST,
    "int_parsing": _WHOLE,
    "int_type": _WHOLE,
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "date_parsing": _DATE,
    "date_from_datetime_parsing": _DATE,
    "date_from_datetime_inexact": _DATE,
    "bool_parsing": "should be true or false",
    "string_type": "should be a single value",
    "string_too_short": "may not be empty",
    "path_type": "should be a path",
}


def validate(document: Document, model: type[Model]) -> Model:
    for place, name in document.unset.items():
        problem = f"the environment variable {name} is not set; set it, or write the value here"
        raise document.error(problem, document.lines[place])
    try:
        return model.model_validate(document.data, context={"folder": document.path.absolute().parent})
    except ValidationError as error:
        faults = error.errors(include_url=False)
    # A list whose only item is wrong is also reported as too short.
    place, problem = _describe([fault for fault in faults if fault["type"] != "too_short"] or faults, document)
    line = document.lines.get(place) if place else None
    raise document.error(f"{_dotted(place)}: {problem}" if place else problem, line)


def _describe(faults: list[ErrorDetails], document: Document) -> tuple[Place, str]:
    """A value with several forms fails once for each; the form that was meant is the one that got furthest."""
    placed = [(_place(fault, document.data), fault) for fault in faults]
    first = placed[0][0]
    rivals = [(place, fault) for place, fault in placed if place[: len(first)] == first]
    if placed[0][1]["type"] == "missing" or not first:
        rivals = placed[:1]
    depth = max(len(place) for place, _ in rivals)
    place = next(place for place, _ in rivals if len(place) == depth)
    here = [fault for other, fault in rivals if other == place]
    specific = [fault for fault in here if not fault["type"].endswith("_type") and fault["type"] != "literal_error"]
    if specific and specific[0]["type"] == "unknown_key":
        return place, f"unknown key; the nearest is '{specific[0]['ctx']['nearest']}'"
    if specific and not specific[0]["type"].endswith("_parsing"):
        return place, _problem(specific[0])
    problem, *others = dict.fromkeys(_problem(fault) for fault in here)
    return place, "; or ".join([problem, *(other.removeprefix("should be ") for other in others)])


def _place(fault: ErrorDetails, data: Any) -> Place:
    """The steps of pydantic's path that are in the file; the others name a union's members or a shorthand's keys."""
    unknown = [fault["ctx"]["key"]] if fault["type"] == "unknown_key" else []
    place = []
    for step in (*fault["loc"], *unknown):
        if step in (data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()):
            place.append(step)
            data = data[step]
    return tuple(place)


def _problem(fault: ErrorDetails) -> str:
    if fault["type"] == "missing":
        name = fault["loc"][-1]
        return f"the key '{name}' is missing" if isinstance(name, str) else "the list has too few values"
    if fault["input"] is None:
        return "has no value; give one, or remove the key"
    if fault["type"] == "too_short":
        return f"needs at least {fault['ctx']['min_length']} value(s)"
    if fault["type"] == "too_long":
        return f"may have at most {fault['ctx']['max_length']:,} values"
    return _PLAIN_WORDS.get(fault["type"], fault["msg"].removeprefix("Value error, ").removeprefix("Input "))


def _dotted(place: Place) -> str:
    return "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place).removeprefix(".")

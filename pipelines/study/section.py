"""The building blocks of a study's models. Scalars arrive as typed in the file, and pydantic converts them."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError


class Section(BaseModel):
    """A mapping in a study file. A field's docstring is its description in the JSON Schema."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | Section):
            keys = ", ".join(list(cls.model_fields)[:3])
            raise PydanticCustomError(
                "section_type", "should be a group of `key: value` pairs, with keys such as {keys}", {"keys": keys}
            )
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise PydanticCustomError(
                    "unknown_key",
                    "unknown key '{key}'; the nearest is '{nearest}'",
                    {"key": key, "nearest": cls._nearest(key)},
                )
        return given

    @classmethod
    def _nearest(cls, key: str) -> str:
        """A key that has lost its indentation is found one level down."""
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section) and key in type(field.default).model_fields:
                return f"{name}.{key}"
        return get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)[0]


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        return (folder / path.expanduser()).resolve()
    except RuntimeError:
        raise ValueError("this path names an unknown user's home, or a loop of links") from None


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


StudyPath = Annotated[Path, AfterValidator(_beside_study)]
"""A path relative to the study file."""

OneOrMore = BeforeValidator(_as_list)
"""Lets a single value stand for a list of one: `Annotated[tuple[str, ...], OneOrMore]`."""

"""A study file, with the command line's overrides, resolved into what a command works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from os.path import realpath
from pathlib import Path
from typing import Any

from rxvigil.pipelines import designs
from rxvigil.pipelines.cdm.settings import database_at, names_databases
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner.design import Design
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.document import Document, Place
from rxvigil.pipelines.study.validate import validate


@dataclass(frozen=True)
class Job:
    design: Design[Any]
    study: Study
    output: Path


def load_job(path: Path, output: Path | None = None, sources: Sequence[str] = (), stage: str | None = None) -> Job:
    """Asking for a `stage` that the study switches on by a key of the same name is as good as writing that key."""
    document = Document(path)
    design = designs.find_design(_design_name(document))
    if (
        stage
        and (key := design.model.model_fields.get(stage))
        and key.default is None
        and document.data.get(stage) is None
    ):
        document.replace((stage,), {})
    if output:
        document.drop(("output",))
    for source in sources:
        _override_source(document, source)
    study = validate(document, design.model)
    return Job(design, study, Path(realpath(output or study.output or path.parent / "runs" / path.stem)))


def _override_source(document: Document, source: str) -> None:
    """Point one database at SOURCE or NAME=SOURCE. It keeps its other settings, except the old source's version."""
    if "tables" in document.data:
        raise StudyError("--cdm does not apply to a study of ready `tables`; leave the option out")
    place: Place = ("cdm",)
    given = document.data.get("cdm")
    if given and names_databases(given):
        name, _, rest = source.partition("=")
        if name in given:
            source = rest
        elif len(given) == 1:
            name = next(iter(given))
        else:
            raise StudyError(
                f"--cdm: the study has several databases, so write --cdm NAME=SOURCE for {' or '.join(given)}"
            )
        place, given = ("cdm", name), given[name]
    if isinstance(given, dict):
        if given.get("source") != source:
            document.drop((*place, "data_version"))
        place = (*place, "source")
    document.replace(place, database_at(source).source)


def _design_name(document: Document) -> str:
    choices = " or ".join(designs.MODULES)
    if "design" not in document.data:
        for key in get_close_matches("design", document.data, n=1):
            raise document.error(f"{key}: unknown key; the nearest is 'design'", document.lines[key,])
        raise document.error(f"the key 'design' is missing; it is {choices}")
    name = document.data["design"] = str(document.data["design"]).lower()
    if name not in designs.MODULES:
        raise document.error(f"design: should be {choices}", document.lines["design",])
    return name

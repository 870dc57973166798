"""A study file, with the command line's overrides, resolved into what a command works on."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rxvigil.pipelines import designs
from rxvigil.pipelines.runner.design import Design
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.document import Document
from rxvigil.pipelines.study.validate import validate


@dataclass(frozen=True)
class Job:
    design: Design[Any]
    study: Study
    output: Path


def load_job(path: Path, output: Path | None = None, cdm: str | None = None) -> Job:
    document = Document(path)
    design = designs.find_design(_design_name(document))
    if cdm is not None:
        document.data["cdm"] = cdm if "://" in cdm else str(Path(cdm).expanduser().absolute())
    study = validate(document, design.model)
    return Job(design, study, (output or study.output or path.parent / "runs" / path.stem).resolve())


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

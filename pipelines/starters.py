"""Files to start from: a commented study, a simulated CDM, and the demo. None replaces anything of the user's."""

from collections.abc import Iterator
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from rxvigil.pipelines.designs import SIMULATORS
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner.folder import OutputFolder


def write_starter(design: str, path: Path) -> None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise StudyError(f"{path}: a study file's name ends in .yaml, as in `rxvigil init --design hdps study.yaml`")
    text = _packaged(f"starter_{design}.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(text)
    except FileExistsError:
        raise StudyError(f"{path} already exists; give another name") from None


def simulate(design: str, folder: Path, **options: int) -> None:
    """The folder appears whole or not at all."""
    if folder.exists() and any(folder.iterdir()):
        raise StudyError(f"{folder} is not empty; give a new folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as room:
        draft = Path(room) / "cdm"
        import_module(f"rxvigil.pipelines.simulate.{SIMULATORS[design]}").simulate(draft, **options)
        if folder.exists():  # it may be the working directory, which must stay the same folder
            for path in list(draft.iterdir()):
                path.rename(folder / path.name)
        else:
            draft.rename(folder)


def demo_studies(root: Path) -> Iterator[tuple[str, Path]]:
    """Each design with its demo study, beside its data. Those from an earlier demo are used as they are."""
    with OutputFolder(root).locked():
        for design in SIMULATORS:
            study, cdm = root / f"demo_{design}.yaml", root / f"cdm_{design}"
            if not study.exists():
                study.write_bytes(_packaged(study.name) + f"output: {design}\n".encode())
            if not cdm.exists():
                simulate(design, cdm)
            yield design, study


def _packaged(name: str) -> bytes:
    return (files("rxvigil.configs") / name).read_bytes()

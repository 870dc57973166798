"""The study keys that say where the data are."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeGuard

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    JsonValue,
    Tag,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from rxvigil.pipelines.cdm.code_set import Text
from rxvigil.pipelines.cdm.folder import files_of, fingerprint_file
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.study.secrets import holds_password
from rxvigil.pipelines.study.section import OneOrMore, Section, StudyPath


def is_server(source: str) -> bool:
    return source.startswith(("postgresql://", "postgres://"))


def _locate(source: str, info: ValidationInfo) -> str:
    if is_server(source):
        if holds_password(source):
            raise ValueError("take the password out of the URL, and put it in PGPASSWORD or ~/.pgpass")
        return source
    if "://" in source or holds_password(source):
        raise ValueError("a source is a folder, a .duckdb file or a postgresql:// URL")
    return str(TypeAdapter(StudyPath).validate_python(source, context=info.context))


def _check_date_format(spelling: str) -> str:
    if not re.fullmatch(r"(?=.*%[Yy])(?=.*%[mbB])(?=.*%d)([^%]|%[YymbBd])+", spelling):
        raise ValueError("write the day, month and year as in %d/%m/%Y, %m/%d/%Y or %d-%b-%y, with no time")
    return spelling


Source = Annotated[Text, AfterValidator(_locate)]
ColumnNames = Annotated[
    Annotated[dict[str, tuple[Text, ...]], Tag("by table")] | Annotated[StudyPath, Tag("folder")],
    Discriminator(lambda given: "by table" if isinstance(given, dict) else "folder"),
]


class Schemas(Section):
    cdm: Text | None = None
    """The schema of the clinical tables; by default the only one that has a person table."""
    vocabulary: Text | None = None
    """The schema of concept and concept_ancestor; by default the CDM's."""
    cohort: Text | None = None
    """The schema of the cohort table; by default the CDM's."""


class Database(Section):
    """One CDM. A plain string stands for its `source`."""

    model_config = ConfigDict(hide_input_in_errors=True)

    source: Source
    """A folder of Parquet or CSV files, a .duckdb file, or a postgresql:// URL with no password."""
    vocabulary: Source | None = None
    """Where concept and concept_ancestor are, if not in the source."""
    date_format: Annotated[Text, AfterValidator(_check_date_format)] | None = None
    """How dates are spelled where the data leave it open, such as %d/%m/%Y."""
    columns: ColumnNames | None = None
    """For files with no header row: each table's column names, or a folder of files that hold the header rows."""
    schemas: Schemas = Schemas.model_construct()
    """Where the tables are in a PostgreSQL or DuckDB database."""
    data_version: Text | None = None
    """Any label for a server's present content. Until it changes, the server is not read again."""

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, given: Any) -> Any:
        return {"source": str(given)} if isinstance(given, str | Path) else given


def database_at(source: str) -> Database:
    """The database that --cdm names, relative to the working directory."""
    if not source.strip():
        raise StudyError("--cdm is empty; give a folder, a .duckdb file or a postgresql:// URL")
    try:
        return Database(source=source)
    except ValidationError as error:
        raise StudyError(f"--cdm: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def names_databases(given: object) -> TypeGuard[dict[str, Any]]:
    """Whether a study's `cdm` holds databases by name, and not the keys of one."""
    return isinstance(given, dict) and not given.keys() & Database.model_fields.keys()


def _name_databases(given: Any) -> Any:
    return given if names_databases(given) else {MAIN: given}


def _check_names(databases: dict[str, Database]) -> dict[str, Database]:
    if not databases:
        raise ValueError("name a folder, a .duckdb file or a postgresql:// URL")
    seen: dict[tuple[str, str | None], str] = {}
    for name, database in databases.items():
        if (first := seen.setdefault((database.source, database.schemas.cdm), name)) != name:
            raise ValueError(
                f"{first} and {name} have the same source, so pooling would count everyone twice; keep one"
            )
        if name.lower() == POOLED:
            raise ValueError(f"'{POOLED}' names the results of all databases together; call this one something else")
        if not re.fullmatch(r"\w[\w .-]{0,63}", name):
            raise ValueError("a database's name is up to 64 letters, digits, spaces, dots and hyphens")
    return databases


MAIN = "main"
"""The name of a study's only database, period or scenario."""
POOLED = "pooled"
"""The name of all its databases together."""
Databases = Annotated[
    dict[str, Database],
    BeforeValidator(_name_databases, json_schema_input_type=str | Database | dict[str, str | Database]),
    AfterValidator(_check_names),
]
"""A study's `cdm` key: one database, which is called `main`, or several by name."""


class Cover(Section):
    """Rows of payer_plan_period, by their source values in any letter case. With neither key, all rows."""

    plans: Annotated[tuple[Text, ...], OneOrMore] = ()
    """Values of plan_source_value, such as PART D."""
    payers: Annotated[tuple[Text, ...], OneOrMore] = ()
    """Values of payer_source_value, such as Medicare."""


def fingerprint(database: Database) -> JsonValue | None:
    """Changes when the data do. None for a server with no `data_version`, which must be read on every run."""
    sources = [source for source in (database.source, database.vocabulary) if source]
    if database.data_version is None and any(map(is_server, sources)):
        return None
    paths = [Path(source) for source in sources if not is_server(source)]
    if isinstance(database.columns, Path):
        paths.append(database.columns)
    files: dict[str, JsonValue] = {str(file): fingerprint_file(file) for path in paths for file in files_of(path)}
    return {"data_version": database.data_version, "files": files}

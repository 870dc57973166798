"""Lays each drug's and exposure's windows on the cases' periods, and cuts the periods into constant eras."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rxvigil.pipelines.cdm.cdm import Cdm, open_cdm
from rxvigil.pipelines.cdm.quality import Quality
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.sccs.extract.catalogue import DRUGS, WINDOW_KINDS, Files, exposure_folder, write_rows
from rxvigil.pipelines.sccs.study.exposure import Window
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sql import Steps
from rxvigil.sccs_core.parallel import in_parallel

SQL = Steps(__package__, "windows")
PERSONS_IN_SHARD = 150_000
PROBE_DAYS = 30


@dataclass(frozen=True)
class Shard:
    """Some of one database's cases, in the order of their ids."""

    database: str
    files: Files
    number: int
    exposure_ingredients: Sequence[int]


@dataclass(frozen=True)
class Laid:
    drugs: list[int]
    quality: Quality
    notes: list[str]


def lay_windows(study: SccsStudy, resources: Resources, scratch: Path, shard: Shard) -> Laid:
    with open_cdm(study.cdm[shard.database], resources, scratch) as cdm:
        db, first = cdm.db, shard.number * PERSONS_IN_SHARD
        SQL.create(
            db, "periods", path=str(shard.files.table("periods")), first=first, last=first + PERSONS_IN_SHARD - 1
        )
        SQL.create(db, "people")
        SQL.create(db, "left_out", path=str(shard.files.table("left_out")))
        SQL.create(db, "cuts")
        _lay_exposures(study, cdm, shard)
        drugs = [] if study.drugs == "none" else _lay_drugs(study, cdm, shard)
        if study.exclude_hospital_days:
            SQL.create(db, "constant_eras")
        eras = SQL.rows(db, "constant_eras_at_risk" if study.exclude_hospital_days else "constant_eras")
        write_rows(eras, shard.files.constant_eras(shard.number))
        return Laid(drugs, cdm.quality, cdm.notes)


def _lay_exposures(study: SccsStudy, cdm: Cdm, shard: Shard) -> None:
    if study.exposures:
        cdm.exposure_eras("exposure_eras", study.exposure_sets, "people")
    for number, (name, exposure) in enumerate(study.exposures.items()):
        SQL.query(cdm.db, "eras_of_exposure", number=number, name=name, first_only=exposure.first_only)
        SQL.query(cdm.db, "use_exposure")
        _lay(study, cdm, shard, exposure.window, exposure_folder(number), f"the window of {name}")


def _lay_drugs(study: SccsStudy, cdm: Cdm, shard: Shard) -> list[int]:
    cdm.drug_eras("drug_eras", "people", None if isinstance(study.drugs, str) else study.drugs)
    if shard.exposure_ingredients:
        SQL.query(cdm.db, "leave_drugs", ingredients=list(shard.exposure_ingredients))
    SQL.query(cdm.db, "eras_of_drugs")
    _lay(study, cdm, shard, study.drug_window, DRUGS, "drug_window")
    return [drug for (drug,) in SQL.query(cdm.db, "exposed_terms").fetchall()]


def _lay(study: SccsStudy, cdm: Cdm, shard: Shard, window: Window, folder: str, name: str) -> None:
    SQL.create(cdm.db, "laid", probe_days=PROBE_DAYS, **window._asdict())
    if study.exclude_hospital_days:
        SQL.query(cdm.db, "drop_unseen_windows")
    cdm.quality["drug_era", f"eras that {name} leaves with no day"] += SQL.query(cdm.db, "too_short").fetchall()[0][0]
    files = {
        shard.files.windows(kind, folder) / f"{shard.number:05}.parquet": SQL.rows(cdm.db, kind)
        for kind in WINDOW_KINDS
    }
    in_parallel(lambda path: write_rows(files[path], path), files)
    SQL.query(cdm.db, "add_cuts")

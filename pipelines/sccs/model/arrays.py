"""An extract's Parquet files as arrays. Days count from 1970-01-01."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rxvigil.pipelines.sccs.extract.catalogue import DRUGS, Catalogue, Files, WindowKind, exposure_folder
from rxvigil.pipelines.sccs.model.sharing import shared
from rxvigil.sccs_core.arrays import Flags, Ints
from rxvigil.sccs_core.case_series.timeline import LEFT_OUT, Windows, ranges


@dataclass(frozen=True)
class Extract:
    """A finished extract, as the key under which its arrays are shared."""

    folder: Path
    written: int = field(init=False)
    """Tells it from an earlier extract in the same folder, which a cluster's workers may still hold."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "written", (self.folder / "catalogue.json").stat().st_mtime_ns)

    @property
    def catalogue(self) -> Catalogue:
        return _catalogue(self)


@shared(1)
def _catalogue(extract: Extract) -> Catalogue:
    return Catalogue.read(extract.folder)


@dataclass(frozen=True)
class Periods:
    person: Ints
    start: Ints
    end: Ints
    observation_end: Ints
    birth: Ints | None
    administrative_end: Flags
    events: dict[str, tuple[Ints, Ints]]
    """By outcome, each event's period and day."""


@dataclass(frozen=True)
class Spans:
    """Spans of days in order of period; those of period k start at bounds[k]."""

    bounds: Ints
    term: Ints
    first: Ints
    last: Ints

    def within(self, periods: Ints) -> Windows:
        """Those of some periods, each of which becomes a stratum, with the term's number as the column."""
        stratum, rows = ranges(self.bounds[periods], self.bounds[periods + 1])
        return Windows(stratum, self.term[rows], self.first[rows], self.last[rows])


def _numbers(column: pa.ChunkedArray) -> Ints:
    whole = column.combine_chunks()
    return np.asarray((whole.view(pa.int32()) if pa.types.is_date(whole.type) else whole).to_numpy())


@shared(32)
def periods_of(extract: Extract, database: str) -> Periods:
    files = Files.of(extract.folder, database)
    periods = pq.ParquetFile(files.table("periods")).read()
    events = pq.ParquetFile(files.table("events"), read_dictionary=["outcome"]).read().unify_dictionaries()
    outcome, period, day = events["outcome"].combine_chunks(), _numbers(events["period"]), _numbers(events["date"])
    codes = outcome.indices.to_numpy()
    opens = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
    return Periods(
        person=_numbers(periods["person"]),
        start=_numbers(periods["start_date"]),
        end=_numbers(periods["end_date"]),
        observation_end=_numbers(periods["observation_end_date"]),
        birth=None if periods["birth_date"].null_count else _numbers(periods["birth_date"]),
        administrative_end=periods["administrative_end"].to_numpy(),
        events={outcome[low].as_py(): (period[low:high], day[low:high]) for low, high in pairwise(opens)},
    )


@shared(32)
def days_left_out(extract: Extract, database: str) -> Spans:
    return _spans(extract, database, [Files.of(extract.folder, database).table("left_out")], None)


@shared(256)
def exposure_windows(extract: Extract, database: str, kind: WindowKind, number: int) -> Spans:
    folder = Files.of(extract.folder, database).windows(kind, exposure_folder(number))
    return _spans(extract, database, sorted(folder.glob("*.parquet")), np.arange(number + 1))


@shared(32)
def drug_windows(extract: Extract, database: str, kind: WindowKind) -> Spans:
    folder, catalogue = Files.of(extract.folder, database).windows(kind, DRUGS), extract.catalogue
    terms = np.array([np.iinfo(np.int64).min] * len(catalogue.exposures) + catalogue.drugs, np.int64)
    return _spans(extract, database, sorted(folder.glob("*.parquet")), terms)


def _spans(extract: Extract, database: str, paths: Sequence[Path], terms: Ints | None) -> Spans:
    """Number each span's term by its place in `terms`. A drug with a probe window but no day at risk has none."""
    counts = np.zeros(len(periods_of(extract, database).person), np.int64)
    parts: list[tuple[Ints, ...]] = [(np.empty(0, np.int32),) * 3]
    for path in paths:
        rows = pq.ParquetFile(path).read(use_threads=False)
        term = np.full(len(rows), LEFT_OUT, np.int32) if terms is None else _places(_numbers(rows["term"]), terms)
        counts += np.bincount(_numbers(rows["period"]), minlength=len(counts))
        parts.append((term, _numbers(rows["start_date"]), _numbers(rows["end_date"])))
    return Spans(np.concatenate([[0], np.cumsum(counts)]), *map(np.concatenate, zip(*parts, strict=True)))


def _places(values: Ints, known: Ints) -> Ints:
    """Each value's place among the known ones, or one past the last. Only the distinct values are looked up."""
    coded = pa.array(values).dictionary_encode()
    distinct = coded.dictionary.to_numpy()
    place = np.where(np.isin(distinct, known), np.searchsorted(known, distinct), len(known))
    return np.asarray(place.astype(np.int32)[coded.indices.to_numpy()])

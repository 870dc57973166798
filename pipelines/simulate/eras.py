"""Simulated drug eras. Persons and drugs are indexes from 0, and both ends of an era are inclusive."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rxvigil.pipelines.simulate.writer import ERA_WITH_PERSISTENCE, write_table
from rxvigil.sccs_core.arrays import Flags, Ints

DAY_SPAN = 1 << 15
"""More than any simulated date, so that `group * DAY_SPAN + day` orders by group and then by day."""
_PERSISTENCE_DAYS = 30


class Eras(NamedTuple):
    person: Ints
    drug: Ints
    start: Ints
    end: Ints

    def rows(self, chosen: Ints | Flags) -> "Eras":
        return Eras(*(column[chosen] for column in self))

    def joined(self, *others: "Eras") -> "Eras":
        return Eras(*map(np.concatenate, zip(self, *others, strict=True)))

    def merged(self) -> "Eras":
        """In order of person, with a person's eras of one drug made one where they come within 30 days."""
        offset = (self.person.astype(np.int64) * (self.drug.max(initial=0) + 1) + self.drug) * DAY_SPAN
        order = np.argsort(offset + self.start)
        eras, offset = self.rows(order), offset[order]
        reach = np.maximum.accumulate(offset + eras.end)
        opens = np.ones(len(order), bool)
        opens[1:] = (offset + eras.start)[1:] > reach[:-1] + _PERSISTENCE_DAYS
        return eras.rows(opens)._replace(end=(reach - offset)[np.roll(opens, -1)].astype(self.end.dtype))

    def within(self, first: Ints, last: Ints) -> "Eras":
        """Cut to each person's days from `first` to `last`."""
        start = np.maximum(self.start, first[self.person], dtype=self.start.dtype)
        end = np.minimum(self.end, last[self.person], dtype=self.end.dtype)
        return self._replace(start=start, end=end).rows(start <= end)

    def outside(self, first: Ints, last: Ints) -> "Eras":
        """Without each person's days from `first` to `last`."""
        before = self.within(np.zeros_like(first), first - 1)
        return before.joined(self.within(last + 1, np.full_like(last, DAY_SPAN)))

    def write(self, folder: Path, drug_ids: Ints) -> None:
        write_table(
            folder,
            "drug_era",
            person_id=self.person.astype(np.int64) + 1,
            drug_concept_id=drug_ids[self.drug],
            drug_era_start_date=self.start,
            drug_era_end_date=self.end,
            drug_type_concept_id=ERA_WITH_PERSISTENCE,
            drug_exposure_count=(self.end - self.start) // 30 + 1,
        )

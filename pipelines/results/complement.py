"""Chooses the further cells to hide, so that no small count follows from a table's sums.

A small count is safe if a second table, in which that count differs, satisfies every sum and would be published in
just the same way. For each small count this looks for such a twin, moving cells by one, and hides the cells it moved.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rxvigil.pipelines.results.table import Cell, Table

MAX_TRIES = 400
"""Cells tried in one search for a twin, after which the count's sums are blanked whole."""

Signs = dict[Cell, int]
"""An equation: its cells times these signs add up to a constant."""


def complement(values: Mapping[Cell, int], table: Table, min_cell_count: int) -> set[Cell]:
    """The cells to leave blank."""
    small = {cell for cell, value in values.items() if 0 < value < min_cell_count}
    if not small or min_cell_count <= 2:  # "<2" can only be 1
        return set()
    equations = [_signs(cells, values) for cells in table.sums] + [dict.fromkeys(cells, 1) for cells in table.splits]
    search = _TwinSearch(values, equations, small, min_cell_count)
    blank: set[Cell] = set()
    safe: set[Cell] = set()
    for cell in sorted(small):
        if cell in safe:
            continue
        moved = search.twin(cell, may_hide=False) or search.twin(cell, may_hide=True)
        if moved:
            safe |= moved
            search.hidden |= moved
        else:
            blank |= search.linked(cell)
            safe |= blank
    return blank | (search.hidden - small)


class _TwinSearch:
    def __init__(
        self, values: Mapping[Cell, int], equations: Sequence[Signs], small: set[Cell], min_cell_count: int
    ) -> None:
        self.hidden = set(small)
        self._values = values
        self._limit = min_cell_count
        self._signs = equations
        self._sums_of: dict[Cell, list[int]] = defaultdict(list)
        for index, cells in enumerate(equations):
            for cell in cells:
                self._sums_of[cell].append(index)
        self._tries = 0

    def twin(self, cell: Cell, *, may_hide: bool) -> set[Cell]:
        """The cells that differ in a twin table; empty if none was found."""
        twins = []
        for step in (1, -1):
            self._tries = MAX_TRIES
            if moved := self._move(cell, step, set(), {}, may_hide):
                twins.append(moved)
        return min(twins, key=lambda moved: len(moved - self.hidden), default=set())

    def linked(self, cell: Cell) -> set[Cell]:
        """Every cell that a chain of sums joins to this one."""
        found, waiting = {cell}, [cell]
        while waiting:
            for index in self._sums_of[waiting.pop()]:
                waiting += self._signs[index].keys() - found
                found.update(self._signs[index])
        return found

    def _move(self, cell: Cell, step: int, moved: set[Cell], gaps: dict[int, int], may_hide: bool) -> set[Cell]:
        """Move a cell, then others until every sum holds again. `gaps` is by how much each sum is out."""
        if not self._looks_the_same(cell, step) or self._tries == 0:
            return set()
        self._tries -= 1
        moved = moved | {cell}
        gaps = gaps | {index: gaps.get(index, 0) + step * self._signs[index][cell] for index in self._sums_of[cell]}
        broken = next((index for index, gap in gaps.items() if gap), None)
        if broken is None:
            return moved
        signs = self._signs[broken]
        others = [other for other in signs if other not in moved and (may_hide or other in self.hidden)]
        for other in sorted(others, key=lambda other: other not in self.hidden):
            if twin := self._move(other, -signs[other] if gaps[broken] > 0 else signs[other], moved, gaps, may_hide):
                return twin
        return set()

    def _looks_the_same(self, cell: Cell, step: int) -> bool:
        before = self._values[cell]
        after = before + step
        return min(before, after) > 0 and (before < self._limit) == (after < self._limit)


def _signs(cells: Sequence[Cell], values: Mapping[Cell, int]) -> Signs:
    """The total is the largest. In a tie the other cells are 0, and those never move."""
    return dict.fromkeys(cells, 1) | {max(cells, key=values.__getitem__): -1}

"""Ranks drug and outcome pairs by the probability of harm, apart from those whose probes show reverse causation."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.results.table import Results, Table
from rxvigil.pipelines.sccs.screening import verdicts
from rxvigil.pipelines.sccs.screening.pairs import Pairs
from rxvigil.pipelines.sccs.study.study import Signals
from rxvigil.pipelines.sccs.tables.rows import block, stacked, with_counts
from rxvigil.sccs_core.arrays import Flags
from rxvigil.sccs_core.evidence.mixture import false_discovery_rates, signal_probabilities

PROBE_COLUMNS = [f"{probe}_{figure}" for probe in ("before", "day_0") for figure in ("rr", "lower", "upper")]
FROM_ESTIMATES = ("wide_", "calibrated_", "exposed_", "_least_")
PAIR = ["database", "outcome", "term"]


def signal_list(
    settings: Signals, pairs: Pairs, screened: Flags, estimates: pa.Table, probes: pa.Table | None
) -> Table:
    """Each database has a list, and a learnt prior, of its own."""
    axes = pairs.axes
    if probes is None:
        unprobed = {name: pa.nulls(1, pa.float64()) for name in PROBE_COLUMNS}
        probes = block(1, **unprobed, verdict=verdicts.NOT_ASSESSED, reason=pa.nulls(1, pa.string()))
        probe_row = np.zeros(axes.shape, np.int64)
    else:
        probe_row = axes.grid(axes.cells(probes, "outcome"), np.arange(len(probes)), 0).astype(np.int64)
    probes = probes.select([*PROBE_COLUMNS, "verdict", "reason"])
    apart = pc.equal(probes["verdict"], verdicts.FAIL).to_numpy()[probe_row]

    blocks = []
    for database in range(len(axes.databases)):
        outcome, term = np.nonzero(screened[database])
        own = np.full(len(term), database), outcome, term
        mode, variance, ranked = pairs.mode[own], pairs.variance[own], ~apart[own]
        probability = np.empty(len(mode)) if ranked.all() else signal_probabilities(mode, variance, settings.threshold)
        probability[ranked] = signal_probabilities(mode[ranked], variance[ranked], settings.threshold)
        order = np.lexsort((-mode / np.sqrt(variance), -probability, ~ranked))
        probability, ranked = probability[order], ranked[order]
        rate = np.full(len(order), np.nan)
        rate[ranked] = false_discovery_rates(probability[ranked])
        rows, checks = estimates.take(pairs.row[own][order]), probes.take(probe_row[own][order])
        blocks.append(
            block(
                len(order),
                database=rows["database"],
                list=pa.array(["set_apart", "ranked"]).take(ranked * 1),
                rank=pa.array(np.arange(1, len(order) + 1), mask=~ranked),
                outcome=rows["_cases_of"],
                **_columns(rows, ["term", "label"]),
                probability=probability,
                fdr_assuming_no_bias=rate,
                signal=rate <= settings.false_discovery_rate,
                **_columns(rows, ["model", "rr", "lower", "upper", "status"]),
                **_columns(rows, [name for name in rows.column_names if name.startswith(FROM_ESTIMATES)]),
                **_columns(checks, checks.column_names),
                diagnostics=rows["diagnostics"],
                _term=rows["_term"],
            )
        )
    return with_counts("signals", stacked(blocks))


def _columns(rows: pa.Table, names: list[str]) -> dict[str, pa.ChunkedArray]:
    return {name: rows[name] for name in names}


def signal_changes(earlier: Results, latest: Results) -> list[Table]:
    """The pairs that have become signals since the earlier results, and those that have stopped being signals."""
    if "signals" not in earlier or "signals" not in latest:
        return []
    before, now = (_signals_in(results["signals"]) for results in (earlier, latest))
    rows = [
        {name: row[name] for name in (*PAIR, "label")} | {"change": change, "wide_rr": row["wide_rr"]}
        for change, these, others in (("new", now, before), ("gone", before, now))
        for pair, row in these.items()
        if pair not in others
    ]
    schema = pa.schema(dict.fromkeys([*PAIR, "label", "change"], pa.string()) | {"wide_rr": pa.float64()})
    return [Table("signal_changes", pa.Table.from_pylist(rows, schema))]


def _signals_in(table: pa.Table) -> dict[tuple[str, ...], dict[str, object]]:
    return {tuple(row[name] for name in PAIR): row for row in table.filter(table["signal"]).to_pylist()}

"""A tiny design that uses all that the runner offers: it counts the words in a file and draws numbers."""

import hashlib
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.results import text
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.runner.design import Design, Panel
from rxvigil.pipelines.runner.stage import Stage
from rxvigil.pipelines.study.base import Study
from rxvigil.pipelines.study.section import StudyPath


class ToyStudy(Study):
    words: StudyPath
    cdm: str | None = None
    scale: float = 1
    replicates: int = 4
    pause: float = 0
    stall_at: int | None = None
    fail_at: int | None = None
    fingerprinted: bool = True


def extract(study, workspace):
    words = sorted(study.words.read_text().split())
    if not words:
        raise DataError(f"{study.words} has no words; ask {study.cdm} for some")
    (workspace.folder / "words.txt").write_text(" ".join(words))
    workspace.save(count_words(words))
    workspace.note("Words were sorted.")


def count_words(words):
    distinct = sorted(set(words))
    return Table("words", pa.table({"word": distinct, "uses": [words.count(it) for it in distinct]}), counts=["uses"])


def fit(study, workspace):
    words = workspace.load("extract", "words").rows
    workspace.save(Table("estimates", pa.table({"word": words["word"], "rr": words["uses"].to_numpy() * study.scale})))
    if "hopeless" in words["word"].to_pylist():
        workspace.unestimated("hopeless has no estimate")


def log(number):
    if path := os.environ.get("TOY_LOG"):
        with Path(path).open("a") as file:
            file.write(f"{os.getpid()} {number}\n")


class CountsItsCopies:
    def __reduce__(self):
        return log, ("copied",)


def echo(bound, task):
    return task


def draw(study, replicate):
    log(replicate)
    if replicate == study.fail_at:
        raise DataError(f"replicate {replicate} failed")
    if replicate == study.stall_at:
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # like a long fit, this does not return to Python
    time.sleep(study.pause)
    return np.random.default_rng([study.seed, replicate]).random()


def bootstrap(study, workspace):
    draws = workspace.map("replicates", partial(draw, study), range(study.replicates), resumable=True)
    estimates = workspace.load("fit", "estimates").rows
    workspace.save(Table("estimates", estimates.append_column("boot", [[sum(draws)] * len(estimates)])))
    workspace.save(Table("draws", pa.table({"draw": draws})))


def plan(study):
    stat = study.words.stat()
    inputs = {"words": [stat.st_size, stat.st_mtime_ns] if study.fingerprinted else None}
    stages = [
        Stage("extract", partial(extract, study), study.settings("words", "cdm"), inputs=inputs),
        Stage("fit", partial(fit, study), study.settings("scale"), needs=["extract"]),
        Stage("bootstrap", partial(bootstrap, study), study.settings("replicates", "seed"), needs=["fit"]),
    ]
    return stages if study.replicates else stages[:2]


def summarise(study, results):
    rows = [[row["word"], text.count(row, "uses")] for row in results["words"].to_pylist()]
    return [Panel("Words", ["word", "uses"], rows, ["That is all."])]


def report(study, results, notes, folder):
    (folder / "figures").mkdir()
    (folder / "figures" / "words.svg").write_text(str(results["words"]["uses"].to_pylist()))
    (folder / "report.html").write_text(" ".join([*results, *notes]))


def changes(earlier, new):
    gained = sorted(set(new["estimates"]["word"].to_pylist()) - set(earlier["estimates"]["word"].to_pylist()))
    return [Table("changes", pa.table({"new_word": pa.array(gained, pa.string())}))]


def check(study, resources, scratch):
    return [count_words(study.words.read_text().split())]


DESIGN = Design(ToyStudy, plan, check, summarise, report, changes)

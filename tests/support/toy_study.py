"""A study of the toy design in a temporary folder."""

import json
import sys

from rxvigil.pipelines import designs
from support.cli import run_study, start

MODULE = "support.toy"
WORDS = "ache " * 7 + "bleed " * 2
WITH_TOY = f"""
from rxvigil.cli.main import main
from rxvigil.pipelines import designs
designs.MODULES["toy"] = "{MODULE}"
main()
"""


class Toy:
    def __init__(self, folder, monkeypatch):
        monkeypatch.setitem(designs.MODULES, "toy", MODULE)
        self.folder = folder
        self.output = folder / "output"
        self.results = self.output / "results"
        self.log = folder / "tasks.log"
        monkeypatch.setenv("TOY_LOG", str(self.log))
        self.keys = {"design": "toy", "words": "words.txt"}
        self.write_words(WORDS)

    def write_words(self, words):
        (self.folder / "words.txt").write_text(words)

    def run(self, *options, command="run", expect=0, **keys):
        """Keys stay in the study for later runs."""
        self.keys |= keys
        return run_study(self.folder, json.dumps(self.keys), *options, command=command, expect=expect)

    def built(self, *options, **keys):
        return json.loads(self.run("--json", *options, **keys).stdout)["built"]

    def reasons(self, **keys):
        stages = json.loads(self.run("--json", command="status", **keys).stdout)["stages"]
        return {stage["stage"]: stage["reason"] for stage in stages}

    def arguments(self):
        (self.folder / "study.yaml").write_text(json.dumps(self.keys))
        return ["run", self.folder / "study.yaml", "--output", self.output]

    def start(self, *options, **process):
        return start(sys.executable, "-c", WITH_TOY, *self.arguments(), *options, **process)

    def tasks_started(self):
        """The process id and replicate number of each task so far."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def manifest(self):
        return json.loads((self.output / "manifest.json").read_text())

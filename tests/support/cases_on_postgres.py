"""Check the reference cases with their data in PostgreSQL.

    python tests/support/cases_on_postgres.py FOLDER [CASE ...]

FOLDER holds cases/ and tools/check_cases.py. Cases that read no CDM are left out.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from postgres import running_server, server_binaries


def main(folder, *names):
    if not server_binaries():
        return "PostgreSQL's server is not installed (initdb was not found)."
    cases = [Path(folder, "cases", name) for name in names] or sorted(Path(folder, "cases").iterdir())
    with running_server() as server, TemporaryDirectory() as scratch:
        loaded, copies = {}, []
        for case in cases:
            study = (case / "study.yaml").read_text(encoding="utf-8")
            if not (line := re.search(r"^cdm: (\S+)$", study, re.MULTILINE)):
                continue
            data = (case / line[1]).resolve()
            if data not in loaded:
                loaded[data] = server.load(data.name, data)
            copies.append(copy := Path(scratch, case.name))
            shutil.copytree(case / "expected", copy / "expected")
            (copy / "study.yaml").write_text(
                study.replace(line[0], f"cdm: {json.dumps(loaded[data])}"), encoding="utf-8"
            )
        if not copies:
            return "None of the cases reads a CDM."
        command = [sys.executable, Path(folder, "tools", "check_cases.py"), *copies]
        return subprocess.run(command, env=os.environ | {"PGPASSWORD": server.password}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)

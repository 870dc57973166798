"""Breaks a real run before each of its changes to the disk in turn: break_runs.py kill|full OUTPUT COMMAND...

Run number N works on a copy of OUTPUT named OUTPUT-N. Forking spares each run its start-up.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy.random  # noqa: F401

from rxvigil.cli.main import main
from rxvigil.pipelines import designs
from rxvigil.pipelines.runner.job import load_job
from rxvigil.pipelines.runner.run import status

how, output, *command = sys.argv[1:]
designs.MODULES["toy"] = "support.toy"
status(load_job(Path(command[1]), Path(output)))
FINISHED = 99


def break_at(moment):
    changes = itertools.count()
    removals = ("os.remove", "shutil.rmtree") if how == "kill" else ()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.mkdir", "ctypes.dlopen", *removals)) and next(changes) == moment:
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(hook)
    leave = os._exit
    os._exit = lambda code: leave(FINISHED if next(changes) <= moment else code)


for moment in itertools.count():
    copy = shutil.copytree(output, f"{output}-{moment}")
    if os.fork() == 0:
        sys.argv[1:] = [*command, "--output", copy, "--quiet", "--threads", "1"]
        break_at(moment)
        main()
    code = os.waitstatus_to_exitcode(os.wait()[1])
    if code == FINISHED:
        break
    print(code, flush=True)

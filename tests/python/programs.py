"""Runs other processes."""

import contextlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 120
MPIRUN = [
    *("env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"),
    # Without it, mpirun listens on every address.
    "LD_PRELOAD=" + os.environ.get("PERDURE_MPI_LOOPBACK", ""),
    *("mpirun", "--oversubscribe", "-n", "4", "--timeout", str(PATIENCE_SECONDS - 20)),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "mpi_yield_when_idle", "1"),
]


def python(code, path):
    """The command that runs `code`, which is given `path` and the usual imports."""
    preamble = "import os, signal, sys, threading, time, numpy as np, perdure\npath = sys.argv[1]\n"
    return [sys.executable, "-c", preamble + textwrap.dedent(code), path]


def perdure_command(*arguments):
    return [os.environ["PERDURE_PROGRAM"], *arguments]


def run(command, status=0, timeout=PATIENCE_SECONDS, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


@contextlib.contextmanager
def started(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()

"""Run a module of this package in a Python process of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def start_module(
    module: str, *arguments: str, env: Mapping[str, str] = os.environ, **options: Any
) -> "subprocess.Popen[bytes]":
    """The child finds the same packages as this process, and talks over its standard streams."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        env={**env, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        cwd="/",  # -m puts the working directory first on the path
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        **options,
    )


def stop_process(process: "subprocess.Popen[bytes]", timeout: float) -> None:
    """Ask a child to end, and kill it if it has not done so within `timeout` seconds."""
    process.terminate()
    try:
        process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()


def lower_priority(pid: int) -> None:
    """Make a child give way to this process, even if it inherited a real-time policy."""
    with suppress(OSError):  # a sandbox may refuse, and the child's work is still wanted
        if sys.platform == "linux":
            os.sched_setscheduler(pid, os.SCHED_OTHER, os.sched_param(0))
        os.setpriority(os.PRIO_PROCESS, pid, 19)

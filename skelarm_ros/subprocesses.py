"""Start a module of this package in a Python process of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping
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

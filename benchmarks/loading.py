"""From a URDF file to the first result, and how that and a call grow with the joints."""

import statistics
import sys
import tempfile
from pathlib import Path

from support.models import random_urdf

from benchmarks.measure import run_process, table

PROGRAM = """
import sys, time, timeit, numpy as np
start = time.perf_counter()
from skelarm_ros import load_robot
robot = load_robot(sys.argv[1], sys.argv[2])
q = np.ones(len(robot.joint_names))
robot.inverse_dynamics(q, q, q)
first = time.perf_counter()
call = min(timeit.repeat(lambda: robot.inverse_dynamics(q, q, q), number=200)) / 200
print(1e3 * (first - start), 1e6 * call)
"""


def _row(path, joints, backend):
    path.write_text(random_urdf(1, joints, kinds=["revolute"], branching=0))
    runs = [run_process(sys.executable, "-c", PROGRAM, path, backend)[0].split() for _ in range(5)]
    whole, call = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
    return [f"{backend}, {joints} joints", f"{whole:.0f} ms", f"{call:.2f} µs"]


def run():
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            _row(Path(folder, "arm.urdf"), n, backend)
            for backend in ("llvmlite", "numpy")
            for n in (7, 70)
        )
        headings = ["skew chain", "import, load and first result", "later calls"]
        table("Loading a URDF in a new process, and inverse dynamics", headings, rows)

"""A batch's peak memory beyond its arguments and its result."""

import sys

from support.models import UR5E

from benchmarks.measure import run_process, table

PROGRAM = """
import resource, numpy as np, skelarm_ros
robot = skelarm_ros.load_robot({model!r}, {backend!r})
q = np.full(({count}, 6), 0.5, {dtype!r})
robot.inverse_dynamics(q[:99], q[:99], q[:99])
resident = int(open('/proc/self/statm').read().split()[1]) * resource.getpagesize()
print((resident + robot.inverse_dynamics(q, q, q).nbytes) / 2**20)
"""


def _extra(**case):
    output, _, peak = run_process(sys.executable, "-c", PROGRAM.format(model=str(UR5E), **case))
    return f"{max(peak - float(output), 0):.0f} MB"


def run():
    rows = (
        [
            f"{backend}, {dtype}",
            *(_extra(backend=backend, dtype=dtype, count=10**k) for k in (5, 6, 7)),
        ]
        for backend in ("llvmlite", "numpy")
        for dtype in ("float64", "float32")
    )
    table("Batch memory beyond the result, UR5e", ["states", "10⁵", "10⁶", "10⁷"], rows)

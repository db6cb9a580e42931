"""The exported inverse dynamics beside the llvmlite kernel, both called from one C loop."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.contenders import ROBOTS, load
from benchmarks.measure import race, table
from skelarm_ros.cli.export import header

CALLS = 1000
LOOP = """
typedef int Kernel(const double **, double *);
static int exported(const double **in, double *tau) {
    arm_inverse_dynamics(in[0], in[1], in[2], tau);
    return 0;
}
void repeat(Kernel *kernel, const double *state, double *tau, int calls) {
    Kernel *volatile call = kernel ? kernel : exported;
    const double *in[] = {state, state + ARM_JOINT_COUNT, state + 2 * ARM_JOINT_COUNT};
    while (calls--) call(in, tau);
}
"""


def _row(name, folder):
    names = load(name)
    robot, state = names["robot"], np.array([names[key] for key in "qva"])
    source, library = Path(folder, "arm.c"), Path(folder, f"{name}.so")
    source.write_text(header(robot._model, "arm") + LOOP)
    subprocess.run(
        ["cc", "-O2", "-march=native", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True
    )
    repeat, tau = ctypes.CDLL(library).repeat, np.zeros(state.shape[1])
    repeat.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int]
    kernels = {"C": 0, "llvmlite": robot._function("inverse_dynamics").plan.scalar_kernel}
    calls = {
        k: f"repeat({x}, {state.ctypes.data}, {tau.ctypes.data}, {CALLS})"
        for k, x in kernels.items()
    }
    for call in calls.values():
        tau[:] = 0
        eval(call, {"repeat": repeat})
        np.testing.assert_allclose(tau, robot.inverse_dynamics(*state), atol=1e-9)
    return [name, *(f"{1e9 * x / CALLS:.0f} ns" for x in race(calls, {"repeat": repeat}).values())]


def run():
    with tempfile.TemporaryDirectory() as folder:
        rows = (_row(name, folder) for name in ROBOTS)
        table(
            "Inverse dynamics called from C",
            ["robot", "exported, cc -O2 -march=native", "llvmlite kernel"],
            rows,
        )

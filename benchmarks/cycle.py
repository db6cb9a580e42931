"""A cycle's computation without ROS: efforts, gravity torques and twist of an xArm7."""

import numpy as np
from support.recordings import URDF
from support.rig import Rig

from benchmarks.contenders import GRAVITY, load
from benchmarks.measure import race, ratio, table

PINOCCHIO = """(
    pin.rnea(model, data, q, v, a),
    pin.getFrameVelocity(model, data, frame, ALIGNED).vector,
    pin.computeGeneralizedGravity(model, data, q),
)"""


def run():
    names = load("xArm7 (7)")
    q, v, a = (names[name].tolist() for name in "qva")
    q[3] = names["q"][3] = 1.0
    # rnea leaves the velocities behind, but the frame's axes need the placements too.
    calls = {"Pinocchio": f"pin.forwardKinematics(model, data, q) or {PINOCCHIO}"}
    effort, twist, gravity = eval(calls["Pinocchio"], names)
    command = {"command__mode": "inverse_dynamics", "command__driver_adds_gravity": False}
    for backend in ("llvmlite", "numpy"):
        for key, parameters in ((backend, {}), (f"{backend}_command", command)):
            rig = Rig(
                URDF, backend, gravity=GRAVITY, state_timeout=100, input_timeout=100, **parameters
            )
            rig.state(q, v)
            rig.cycle.inputs.set_acceleration(a, rig.now)
            rig.run(0.3)
            for name, theirs in (("effort", effort), ("gravity", gravity), ("twist", twist)):
                np.testing.assert_allclose(rig.outputs[name], theirs, atol=1e-9)
            names[key], calls[key] = rig.cycle, f"{key}.step({rig.now})"
    times = race(calls, names, rounds=15)
    theirs = times["Pinocchio"]
    table(
        "A cycle's computation, xArm7",
        ["", "three outputs", "with the command and its guards"],
        [
            ["Pinocchio", f"{1e6 * theirs:.2f} µs", ""],
            [
                "llvmlite",
                f"{1e6 * times['llvmlite']:.2f} µs, {ratio(theirs / times['llvmlite'], 3)}",
                f"{1e6 * times['llvmlite_command']:.1f} µs",
            ],
            ["numpy", f"{1e6 * times['numpy']:.1f} µs", f"{1e6 * times['numpy_command']:.1f} µs"],
        ],
    )

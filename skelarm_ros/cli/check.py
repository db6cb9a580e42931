"""`skelarm-ros check`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from math import pi

import numpy as np

from skelarm_ros.cli.sources import open_model
from skelarm_ros.cli.terminal import against_limit, print_table
from skelarm_ros.geometry import Array
from skelarm_ros.inspection import suspects
from skelarm_ros.model import Model
from skelarm_ros.robot import Robot


def run(arguments: Namespace) -> None:
    model = open_model(arguments)
    print("\n".join(_tree(model)))
    model.require_moving_mass()
    tip = model.tip or f"ambiguous; set `tip` to one of {', '.join(model.tip_candidates)}"
    print(f"\nTip: {tip}\nGravity: {model.gravity.tolist()} m/s²")
    if model.payload:
        print(f"Payload: {model.payload.load.mass:g} kg on {model.payload.frame}")
    print(f"Moving mass: {model.moving_mass:.6g} kg\n")

    holding = list(zip(model.coordinates, _worst_holding_torques(model), strict=True))
    print_table(
        ("joint", "worst holding torque", "limit", "used"),
        [(joint.name, *against_limit(worst, joint.limits.effort)) for joint, worst in holding],
    )
    found = suspects(model) + [
        f"joints.{joint.name}.limits.effort: {joint.limits.effort:g} cannot hold {worst:.4g}"
        for joint, worst in holding
        if worst > joint.limits.effort
    ]
    print("\nSuspect values:" if found else "\nNo suspect values.")
    for line in found:
        print(f"  {line}")


def _tree(model: Model) -> Iterator[str]:
    """A link per line, indented where the tree branches."""
    yield f"{model.name}\n{model.root} (root)"
    children = Counter(joint.parent for joint in model.joints)
    indents = {model.root: "  "}
    for joint in model.joints:
        indent, is_branch = indents[joint.parent], children[joint.parent] > 1
        indents[joint.child] = indent + "  " * is_branch
        kind = joint.type + (f", mimics {joint.mimic.joint}" if joint.mimic else "")
        mass = model.links[joint.child].mass
        line = f"{joint.name} ({kind}) -> {joint.child}" + (f", {mass:g} kg" if mass else "")
        yield f"{indent}{'+ ' * is_branch}{line}"


def _worst_holding_torques(model: Model) -> Array:
    """The largest |g(q)| within the limits, by a random search that narrows in on each joint's."""
    robot, random, count = Robot(model), np.random.default_rng(0), len(model.coordinates)
    ranges = []
    for joint in model.coordinates:
        lower, upper = joint.limits.lower, joint.limits.upper
        span = (
            2 * pi if joint.type != "prismatic" else 1.0 if upper - lower > 999 else upper - lower
        )
        ranges.append(
            (max(lower, joint.rest_position - span), min(upper, joint.rest_position + span))
        )
    lowest, highest = np.transpose(ranges)
    poses = random.uniform(lowest, highest, (20_000, count))
    best = poses[np.abs(robot.gravity_torques(poses)).argmax(axis=0)]
    own = np.arange(count)
    for reach in np.geomspace(0.3, 1e-4, 60):
        steps = random.normal(0, reach, (max(16, 2000 // count), count, count)) * (highest - lowest)
        steps[0] = 0
        poses = np.clip(best + steps, lowest, highest)
        torques = np.abs(robot.gravity_torques(poses)[:, own, own])
        best = poses[torques.argmax(axis=0), own]
    return np.asarray(torques.max(axis=0))

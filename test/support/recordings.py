"""Recordings of a simulated xArm7, with efforts from Pinocchio."""

import numpy as np

from support.models import example_robots
from support.reference import Reference

if not example_robots():
    raise ModuleNotFoundError("example-robot-data is not installed")

NAMES = [f"joint{index}" for index in range(1, 8)]
URDF = example_robots() / "xarm_description/urdf/xarm7.urdf"
VISCOUS = np.array([1.0, 1.2, 0.8, 0.8, 0.3, 0.3, 0.2])
COULOMB = np.array([1.5, 2.0, 1.0, 1.2, 0.5, 0.5, 0.4])
CENTRE = np.array([0, 0, 0, 1.5, 0, 0.5, 0])


def real_arm(gripper=0.0, mass_error=0.0):
    arm = Reference(URDF, NAMES)
    for index, factor in enumerate(1 + np.random.default_rng(3).uniform(-1, 1, 7) * mass_error, 1):
        arm.model.inertias[index].mass *= factor
    if gripper:
        arm.add_mass(
            "link_eef", gripper, [0.01, -0.02, 0.07], gripper * np.diag([2e-3, 2e-3, 1e-3])
        )
    return arm


def motion(time):
    """Three sines per joint."""
    random = np.random.default_rng(0)
    omega = 2 * np.pi * random.uniform([[0.03], [0.12], [0.35]], [[0.08], [0.25], [0.6]], (3, 7))
    size = np.array([[0.9], [0.4], [0.12]])
    angle = time[:, None, None] * omega + random.uniform(0, 6, (3, 7))
    swing = size * np.sin(angle)
    return CENTRE + swing.sum(1), (size * omega * np.cos(angle)).sum(1), -(omega**2 * swing).sum(1)


def efforts(arm, q, v, a, friction=1.0, noise=0.2):
    rigid = np.array([arm.inverse_dynamics(*state) for state in zip(q, v, a, strict=True)])
    rubbing = friction * (VISCOUS * v + COULOMB * np.sign(v))
    return rigid + rubbing + np.random.default_rng(1).normal(0, noise, rigid.shape)


def csv_text(time, header=True, **fields):
    names = ",".join(["time", *(f"{name}/{field}" for field in fields for name in NAMES)])
    table = np.column_stack([time, *fields.values()])
    row = "%.6f" + ",%.9g" * (table.shape[1] - 1) + "\n"
    return (names + "\n") * header + row * len(table) % tuple(table.ravel().tolist())


def write_bag(path, storage, messages):
    """`messages` yields topic, time, names, positions and efforts, in the order of receipt."""
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, kind, connections = get_typestore(Stores.LATEST), "sensor_msgs/msg/JointState", {}
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        for count, (topic, time, names, q, effort) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(round(time * 1e9), 10**9))
            header = store.types["std_msgs/msg/Header"](stamp, "")
            message = store.types[kind](header, names, np.array(q), np.zeros(0), np.array(effort))
            writer.write(
                connections[topic], 10**18 + count * 1000, store.serialize_cdr(message, kind)
            )
    return path

"""The three dynamics outputs."""

from typing import Any

from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import JointState

from skelarm_ros.control.cycle import Cycle
from skelarm_ros.geometry import Array
from skelarm_ros.ros.topics import create_publisher
from skelarm_ros.ros.wire import Fields, Template


class Outputs:
    def __init__(self, node: Any, cycle: Cycle) -> None:
        parts, names = cycle.program.outputs, list(cycle.settings.joints)
        zeros = [0.0] * len(names)
        twist = TwistStamped()
        twist.header.frame_id = cycle.settings.model.root
        paths = [f"twist.{kind}.{axis}" for kind in ("linear", "angular") for axis in "xyz"]
        components = {path: slice(i, i + 1) for i, path in enumerate(paths, parts["twist"].start)}
        messages: dict[str, tuple[Any, Fields]] = {
            "~/joint_efforts": (
                JointState(name=names, position=zeros, velocity=zeros, effort=zeros),
                parts,
            ),
            "~/gravity_torques": (
                JointState(name=names, effort=zeros),
                {"effort": parts["gravity"]},
            ),
            "~/end_effector_twist": (twist, components),
        }
        self._channels = [
            (create_publisher(node, type(message), topic).publish, Template(message, sources).fill)
            for topic, (message, sources) in messages.items()
        ]

    def publish(self, result: Array, stamp: tuple[int, int]) -> None:
        numbers = result.tobytes()
        for publish, fill in self._channels:
            publish(fill(numbers, stamp))

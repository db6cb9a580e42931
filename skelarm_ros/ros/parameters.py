"""The parameters of `control.settings` on a ROS node."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from skelarm_ros.control.settings import LIVE, PARAMETERS, Loads, Values
from skelarm_ros.model import Model, choices


def declare(node: Any) -> None:
    """Types are dynamic, because 500 must do for 500.0, and one gain for a list of them."""
    for name, (default, description, is_live) in PARAMETERS.items():
        descriptor = ParameterDescriptor(
            description=description, read_only=not is_live, dynamic_typing=True
        )
        node.declare_parameter(name, default, descriptor)


def refuse_unknown(node: Any, *, qos: bool) -> None:
    """ROS ignores a misspelt parameter. QoS overrides are known only once the topics exist."""
    for name in node._parameter_overrides:  # rclpy has no public view of them
        if name.startswith("qos_overrides.") == qos and not node.has_parameter(name):
            valid = node.get_parameters_by_prefix("qos_overrides") if qos else PARAMETERS
            names = [f"qos_overrides.{key}" for key in valid] if qos else valid
            raise ValueError(f"unknown parameter {name!r}; {choices(name, names)}")


def current(node: Any) -> dict[str, Any]:
    return {name: node.get_parameter_or(name).value for name in PARAMETERS}


def keep_live(node: Any, model: Model, loads: Loads, apply: Callable[[Loads], None]) -> None:
    """Show the loads in use, and pass on each change to them that is valid as a whole."""
    shown = loads.as_parameters()
    node.set_parameters([Parameter(name, value=value) for name, value in shown.items()])

    def on_set(parameters: list[Any]) -> Any:
        changes = {p.name: p.value for p in parameters if p.name in LIVE}
        try:
            if None in changes.values():
                raise ValueError("gravity and the payload cannot be unset")
            if changes:
                apply(Loads.of(Values(current(node) | changes), model))
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)

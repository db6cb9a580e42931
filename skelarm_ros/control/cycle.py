"""One control cycle: from the latest inputs to the outputs and the command."""

from collections.abc import Callable
from math import isfinite
from typing import NamedTuple

from skelarm_ros.control.command import Command
from skelarm_ros.control.inputs import Inputs
from skelarm_ros.control.joint_states import JointStates
from skelarm_ros.control.program import CycleProgram, load_parameters
from skelarm_ros.control.settings import Loads, Settings
from skelarm_ros.geometry import Array


class _LoadChange(NamedTuple):
    start: Array
    target: Array
    began: float


class Cycle:
    """Feed `states` and `inputs`, then call `step`. Times are seconds on one steady clock."""

    def __init__(
        self, settings: Settings, backend: str, count_state_publishers: Callable[[], int]
    ) -> None:
        self.settings = settings
        self.program = CycleProgram(settings, backend)
        self.states = JointStates(settings, self.program, count_state_publishers)
        self.inputs = Inputs(settings, self.program)
        self.command = Command(settings) if settings.policy.mode != "none" else None
        self.is_enabled = True
        self.may_send = True  # false while nobody suitable listens to the command
        self.is_vetoed = False  # true while a listener rules out all but the fallback
        self.fault: str | None = None  # why the last cycle gave no result
        self.results = 0
        self._change: _LoadChange | None = None
        self._command_parts = [
            self.program.outputs[name] for name in ("position", "velocity", "effort", "gravity")
        ]

    def change_loads(self, loads: Loads, now: float) -> None:
        """Blend from the present payload and gravity to new ones."""
        if self._change:
            self._blend_loads(self._change, now)
        self._change = _LoadChange(self.program.loads.copy(), load_parameters(loads), now)

    def step(self, now: float) -> tuple[Array | None, list[float] | None]:
        """The result, laid out as `program.outputs`, and the command. `None` is not to be sent."""
        try:
            if not self.states.is_fresh(now):
                return None, self.fallback(now)
            if now > self.inputs.next_expiry and self.inputs.expire(now) and self.command:
                self.command.restart_blend()
            if self._change:
                self._blend_loads(self._change, now)
            result = self.program.evaluate()
            is_finite = isfinite(result.item(-1))
            self.fault = None if is_finite else "the result is not finite; an input is too large"
            self.results += is_finite
            command = self._guard(self.command, result, now) if self.command else None
            return result if is_finite else None, command
        except Exception as error:  # the controller must not be left holding a motion torque
            self.fault = f"the cycle failed: {error!r}"
            return None, self.fallback(now)

    def fallback(self, now: float) -> list[float] | None:
        """Nothing until a first command has gone out."""
        if self.command and self.command.has_started and self.may_send:
            return self.command.fall_back(now)
        return None

    def _guard(self, command: Command, result: Array, now: float) -> list[float] | None:
        values = result.tolist()
        position, velocity, effort, gravity = [values[part] for part in self._command_parts]
        if self.states.is_far_outside or now < self.states.doubted_until:
            return self.fallback(now)
        if not isfinite(sum(gravity)):
            return self.fallback(now)
        command.note_good_state(gravity)
        if not self.may_send:
            if command.has_started:  # whoever listens next starts from the fallback of that moment
                command.fall_back(now)
            return None
        if self.fault or self.is_vetoed or not self.is_enabled:
            return command.fall_back(now)
        return command.drive(position, velocity, effort, gravity, self.inputs.reference, now)

    def _blend_loads(self, change: _LoadChange, now: float) -> None:
        progress = min(max((now - change.began) / self.settings.timing.blend_time, 0.0), 1.0)
        self.program.loads[:] = (1 - progress) * change.start + progress * change.target
        if progress == 1:
            self._change = None

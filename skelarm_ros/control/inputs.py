"""Inputs that go stale: the desired acceleration, references and external wrenches."""

from collections.abc import Sequence
from math import inf, isfinite, isnan, nan
from typing import NamedTuple

import numpy as np

from skelarm_ros.control.joint_states import check_names
from skelarm_ros.control.program import CycleProgram, cells
from skelarm_ros.control.settings import Settings
from skelarm_ros.dynamics.spatial import Wrench
from skelarm_ros.dynamics.tree import ROOT
from skelarm_ros.model import choices

_ACCELERATION, _REFERENCE, _CONTROLLER = "desired_acceleration", "reference", "controller_state"
_WRENCH = "external_wrench on "


class Reference(NamedTuple):
    """In the order of `joints`, with NaN where a joint has no such reference."""

    positions: Sequence[float]
    velocities: Sequence[float]
    accelerations: Sequence[float]


def _require_finite(*arrays: Sequence[float]) -> None:
    if not isfinite(sum(map(sum, arrays))):
        raise ValueError("it holds a value that is not finite")


class Inputs:
    """Keeps the program's inputs equal to what is fresh. A setter raises ValueError on bad data."""

    def __init__(self, settings: Settings, program: CycleProgram) -> None:
        self._settings, self._program = settings, program
        self._a = cells(program.a)
        self._zeros = [0.0] * len(settings.joints)
        self._nothing = [nan] * len(settings.joints)
        self._desired: Sequence[float] = self._zeros
        self._references: dict[str, Reference] = {}
        self._wrenches: dict[str, Sequence[float]] = {}
        self._controller_positions: Sequence[float] | None = None
        self.reference: Reference | None = None
        self.expiries: dict[str, float] = {}  # of the inputs that are fresh
        self.next_expiry = inf

    def set_acceleration(self, values: Sequence[float], now: float) -> None:
        if len(values) != len(self._zeros):
            raise ValueError(f"it has {len(values)} values for {len(self._zeros)} joints")
        _require_finite(values)
        self._desired = values
        self._renew(_ACCELERATION, now)
        self._write_acceleration()

    def match(self, names: Sequence[str], **lengths: int) -> list[int]:
        """Where each of `joints` is in a reference with these names and array lengths, or -1."""
        check_names(names, **lengths)
        places = [names.index(name) if name in names else -1 for name in self._settings.joints]
        if max(places) < 0:
            raise ValueError(f"it names none of {', '.join(self._settings.joints)}")
        return places

    def set_reference(self, places: list[int], point: Reference, now: float) -> None:
        """`point` is in the message's order; its arrays may be empty."""
        self._set_reference(_REFERENCE, places, point, now)

    def set_controller_reference(
        self, places: list[int], point: Reference, speed_scaling: float, now: float
    ) -> None:
        """Follow a joint_trajectory_controller.

        It reports derivatives in the trajectory's own time, and goes on reporting those of a
        finished trajectory's last point. So scale them, and drop them while the position stands.
        """
        previous, self._controller_positions = self._controller_positions, point.positions
        if _CONTROLLER not in self.expiries or point.positions == previous:
            speed_scaling = 0.0
        velocities = [speed_scaling * value for value in point.velocities]
        accelerations = [speed_scaling * speed_scaling * value for value in point.accelerations]
        scaled = Reference(point.positions, velocities, accelerations)
        self._set_reference(_CONTROLLER, places, scaled, now)

    def wrench_link(self, frame_id: str) -> str:
        """The link that a message's frame names; the root stands for the tip, in root axes."""
        model = self._settings.model
        if frame_id and frame_id not in model.links:
            raise ValueError(f"no link {frame_id!r}; {choices(frame_id, model.links)}")
        return frame_id or model.root

    def set_wrench(self, link: str, values: Sequence[float], now: float) -> None:
        """Wrenches on different links add up."""
        _require_finite(values)
        self._wrenches[link] = values
        self._renew(_WRENCH + link, now)
        self._write_wrenches()

    def expire(self, now: float) -> bool:
        """Drop what is stale. Return whether anything was."""
        stale = [name for name, expiry in self.expiries.items() if now > expiry]
        for name in stale:
            del self.expiries[name]
            self._references.pop(name, None)
            if name == _ACCELERATION:
                self._desired = self._zeros
            elif name.startswith(_WRENCH):
                del self._wrenches[name.removeprefix(_WRENCH)]
        if stale:
            self._write_reference()
            self._write_wrenches()
        self.next_expiry = min(self.expiries.values(), default=inf)
        return bool(stale)

    def _renew(self, name: str, now: float) -> None:
        self.expiries[name] = expiry = now + self._settings.timing.input_timeout
        if expiry < self.next_expiry:
            self.next_expiry = expiry

    def _set_reference(self, source: str, places: list[int], point: Reference, now: float) -> None:
        _require_finite(*point)
        self._references[source] = Reference(
            *[
                [array[i] if i >= 0 else nan for i in places] if array else self._nothing
                for array in point
            ]
        )
        self._renew(source, now)
        self._write_reference()

    def _write_reference(self) -> None:
        self.reference = self._references.get(_REFERENCE) or self._references.get(_CONTROLLER)
        velocity = cells(self._program.reference_velocity)
        has_velocity = cells(self._program.has_reference_velocity)
        given = self.reference.velocities if self.reference else self._nothing
        for index, value in zip(self._settings.coordinates, given, strict=True):
            velocity[index], has_velocity[index] = (0.0, 0.0) if isnan(value) else (value, 1.0)
        self._write_acceleration()

    def _write_acceleration(self) -> None:
        given = self.reference.accelerations if self.reference else self._nothing
        a = self._a
        for index, first, second in zip(
            self._settings.coordinates, given, self._desired, strict=True
        ):
            a[index] = second if isnan(first) else first

    def _write_wrenches(self) -> None:
        program = self._program
        program.tip_wrench[:] = program.body_wrenches[:] = 0.0
        for link, values in self._wrenches.items():
            body, placement = program.tree.frames[link]
            if link == self._settings.model.root:
                program.tip_wrench[:] = values
            elif body != ROOT:
                with np.errstate(all="ignore"):  # the cycle catches an overflow
                    wrench = placement.wrench_to_parent(Wrench(*np.reshape(values, (2, 3))))
                    program.body_wrenches[6 * body : 6 * body + 6] += np.append(*wrench)

"""The guarded torque command: blended, clamped, slew-limited and then scaled."""

from collections.abc import Sequence
from math import isfinite, isnan, remainder, tau

from skelarm_ros.control.inputs import Reference
from skelarm_ros.control.settings import Settings

_LONGEST_STEP = 0.05  # s; a stall earns no more blending or slewing than this


class Command:
    """Lists are in the order of `joints`, and in Nm or N until they are returned."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        joints = [settings.model.coordinates[index] for index in settings.coordinates]
        self._wraps = [joint.type == "continuous" for joint in joints]
        self._zeros = [0.0] * len(joints)
        self._gravity: Sequence[float] | None = None  # our share of it, at the last good state
        self._last: Sequence[float] | None = None  # what the controller is holding
        self._held: Sequence[float] | None = None  # what a blend starts from, less gravity
        self._blend = self._tracking = self._time = 0.0
        self._longest_step = max(_LONGEST_STEP, 1 / settings.timing.rate)
        self.saturated: set[str] = set()  # joints that were clamped; the reader clears it

    @property
    def has_started(self) -> bool:
        return self._last is not None

    def note_good_state(self, gravity: Sequence[float]) -> None:
        self._gravity = self._zeros if self._settings.policy.driver_adds_gravity else gravity

    def restart_blend(self) -> None:
        """Make the next command carry on from the last one."""
        self._held = None

    def fall_back(self, now: float) -> list[float]:
        self._last, self._held, self._time = self._fallback(), None, now
        return self._scaled(self._last)

    def drive(
        self,
        position: Sequence[float],
        velocity: Sequence[float],
        effort: Sequence[float],
        gravity: Sequence[float],
        reference: Reference | None,
        now: float,
    ) -> list[float]:
        """The command for a good state. Raises OverflowError where it would not be finite."""
        settings, share = self._settings, self._gravity or self._zeros
        last = self._last or self._fallback()
        elapsed = min(max(now - self._time, 0.0), self._longest_step) if self._last else 0.0
        progress = elapsed / settings.timing.blend_time
        if self._held is None:
            self._held, self._blend = [x - g for x, g in zip(last, share, strict=True)], 0.0
        blend = self._blend = min(self._blend + progress, 1.0)
        self._tracking = min(self._tracking + progress, 1.0) if reference else 0.0

        motion = [-kd * v for kd, v in zip(settings.kd, velocity, strict=True)]
        if settings.policy.mode == "inverse_dynamics":
            motion = [x + e - g for x, e, g in zip(motion, effort, gravity, strict=True)]
        if reference:
            self._add_tracking(motion, position, reference)
        if not isfinite(sum(motion)):
            raise OverflowError("the command is not finite")

        command = []
        for joint, limit in enumerate(settings.max_effort):
            value = share[joint] + motion[joint]
            if not -limit <= value <= limit:
                value = limit if value > 0 else -limit
                self.saturated.add(settings.joints[joint])
            if blend < 1:
                start = min(max(share[joint] + self._held[joint], -limit), limit)
                value = min(max(start + blend * (value - start), -limit), limit)
            reach = settings.max_rate[joint] * elapsed  # NaN for no limit and no time: no effect
            if abs(value - last[joint]) > reach:
                value = last[joint] + (reach if value > last[joint] else -reach)
            command.append(value)
        self._last, self._time = command, now
        return self._scaled(command)

    def _add_tracking(
        self, motion: list[float], position: Sequence[float], reference: Reference
    ) -> None:
        """The reference's part of the PD term, which fades in when a reference appears."""
        kp, kd = self._settings.kp, self._settings.kd
        for joint, (target, speed) in enumerate(zip(*reference[:2], strict=True)):
            if not isnan(target):
                error = target - position[joint]
                if self._wraps[joint]:
                    error = remainder(error, tau)
                motion[joint] += self._tracking * kp[joint] * error
            if not isnan(speed):
                motion[joint] += self._tracking * kd[joint] * speed

    def _fallback(self) -> list[float]:
        if self._gravity is None or self._settings.policy.fallback == "zero":
            return self._zeros
        limits = self._settings.max_effort
        return [min(max(g, -limit), limit) for g, limit in zip(self._gravity, limits, strict=True)]

    def _scaled(self, efforts: Sequence[float]) -> list[float]:
        return [x * scale for x, scale in zip(efforts, self._settings.scale, strict=True)]

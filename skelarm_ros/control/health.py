"""What to tell people about a cycle: its state, the cause, and what else deserves attention."""

from enum import IntEnum
from math import inf
from typing import NamedTuple

from skelarm_ros.control.cycle import Cycle

_SLOW_STATE = 0.25  # of `rate`


class Level(IntEnum):
    """Numbered as in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Finding(NamedTuple):
    level: Level
    subject: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.detail}" if self.detail else self.subject


class Health:
    def __init__(self, cycle: Cycle, now: float) -> None:
        self._cycle = cycle
        self._window = (now, 0, 0)
        self._was_fresh = False
        self._over_the_window: list[Finding] = []

    def state(self, now: float) -> Finding:
        """Its subject is one of waiting, stale, fault, disabled and running."""
        cycle, states = self._cycle, self._cycle.states
        if now > states.fresh_until:
            missing = ", ".join(states.missing(now))
            if states.fresh_until == -inf:
                return Finding(Level.WARN, "waiting", f"no joint_states yet for {missing}")
            return Finding(Level.ERROR, "stale", f"no recent joint_states for {missing}")
        if now < states.doubted_until and (disputed := self._disputed(now)):
            return Finding(Level.ERROR, "fault", disputed)
        if states.is_far_outside:
            far = ", ".join(track.name for track in states.required if track.is_far_outside)
            cause = f"the position of {far} is far outside its limits (degrees, or a wrong model?)"
            return Finding(Level.ERROR, "fault", cause)
        if cycle.fault:
            return Finding(Level.ERROR, "fault", cycle.fault)
        if cycle.command and not cycle.is_enabled:
            return Finding(Level.WARN, "disabled", "sending the fallback")
        return Finding(Level.OK, "running")

    def notes(self, now: float) -> list[Finding]:
        """Findings that do not stop the outputs."""
        cycle, states = self._cycle, self._cycle.states
        notes = list(self._over_the_window)
        if now > states.fresh_until:
            return []
        if names := [track.name for track in states.required if track.is_estimated]:
            notes.append(Finding(Level.WARN, "velocity estimated from positions", ", ".join(names)))
        unseen = [track.name for track in states.optional if track.complete_at == -inf]
        if names := [name for name in unseen if name in cycle.settings.model.loaded_joints]:
            notes.append(Finding(Level.WARN, "not reported, so taken at rest", ", ".join(names)))
        if names := [track.name for track in states.optional if track.is_far_outside]:
            notes.append(
                Finding(Level.WARN, "far outside the limits, so ignored", ", ".join(names))
            )
        if now >= states.doubted_until and (disputed := self._disputed(now)):
            notes.append(Finding(Level.WARN, disputed))
        return notes

    def measure(self, now: float) -> dict[str, str]:
        """Figures since the last call, which should be about a second ago."""
        cycle, states, timing = self._cycle, self._cycle.states, self._cycle.settings.timing
        began, messages, results = self._window
        self._window = (now, states.messages, cycle.results)
        state_rate = (states.messages - messages) / (now - began)
        was_fresh, self._was_fresh = self._was_fresh, now <= states.fresh_until
        saturated = ", ".join(sorted(cycle.command.saturated)) if cycle.command else ""
        self._over_the_window = []
        if was_fresh and state_rate < _SLOW_STATE * timing.rate:
            cause = f"they arrive much slower than the rate of {timing.rate:g} Hz"
            self._over_the_window.append(Finding(Level.WARN, "slow joint_states", cause))
        if cycle.command and saturated:
            self._over_the_window.append(Finding(Level.WARN, "command saturated", saturated))
            cycle.command.saturated.clear()
        ages = {"state": now - states.fresh_until + timing.state_timeout}
        for name, expiry in cycle.inputs.expiries.items():
            ages[name] = now - expiry + timing.input_timeout
        return {
            "output rate (Hz)": f"{(cycle.results - results) / (now - began):.1f}",
            "state rate (Hz)": f"{state_rate:.1f}",
            **{f"{name} age (s)": f"{age:.4f}" for name, age in ages.items()},
            "saturated joints": saturated or "none",
        }

    def _disputed(self, now: float) -> str:
        names = [name for name, until in self._cycle.states.disputed.items() if now < until]
        return f"two publishers of joint_states disagree about {', '.join(names)}" if names else ""

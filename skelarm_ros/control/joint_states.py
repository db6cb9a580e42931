"""The latest state of every joint, from whole or partial messages, and whether to trust it."""

from collections.abc import Callable, Sequence
from math import inf, isfinite, nan
from typing import NamedTuple

from skelarm_ros.control.joint_track import JointTrack
from skelarm_ros.control.program import CycleProgram, cells
from skelarm_ros.control.settings import Settings

_DISPUTE_TIME = 1.5  # s; outlasts the pauses of a publisher as slow as 1 Hz


class Match(NamedTuple):
    """The joints of the model in one kind of message, each with its place in the arrays."""

    required: list[tuple[int, JointTrack]]
    optional: list[tuple[int, JointTrack]]
    no_velocities: tuple[float, ...]


def check_names(names: Sequence[str], **lengths: int) -> None:
    """Each array must be empty or as long as `names`."""
    if len(set(names)) != len(names):
        raise ValueError("a joint is named twice")
    for field, length in lengths.items():
        if length not in (0, len(names)):
            raise ValueError(f"{len(names)} names but {length} {field}")


class JointStates:
    def __init__(
        self, settings: Settings, program: CycleProgram, count_publishers: Callable[[], int]
    ) -> None:
        self._timeout = settings.timing.state_timeout
        self._count_publishers = count_publishers
        self._q, self._v = cells(program.q), cells(program.v)
        joints = enumerate(settings.model.coordinates)
        self._tracks = {joint.name: JointTrack(joint, i, self._timeout) for i, joint in joints}
        self.required = [self._tracks[name] for name in settings.joints]
        self.optional = [track for track in self._tracks.values() if track not in self.required]
        self._moving: set[JointTrack] = set()  # optional joints whose velocity counts
        self.stamp = (0, 0)  # seconds and nanoseconds of the latest message with a required joint
        self.fresh_until = -inf
        self.is_far_outside = False
        self.doubted_until = -inf
        self.disputed: dict[
            str, float
        ] = {}  # joints that publishers disagree about, and until when
        self.messages = 0
        for track in self._tracks.values():
            self._q[track.index] = track.position

    def match(self, names: Sequence[str], positions: int, velocities: int) -> Match:
        """Prepare for messages with these names and array lengths."""
        check_names(names, positions=positions, velocities=velocities)
        known = [(i, self._tracks[name]) for i, name in enumerate(names) if name in self._tracks]
        if known and not positions:
            raise ValueError("it has no positions")
        required = [pair for pair in known if pair[1] in self.required]
        optional = [pair for pair in known if pair[1] not in self.required]
        return Match(required, optional, (nan,) * len(names))

    def update(
        self,
        match: Match,
        positions: Sequence[float],
        velocities: Sequence[float],
        stamp: tuple[int, int],
        now: float,
    ) -> bool:
        """Take in one message. Return whether it had a required joint."""
        required, optional, no_velocities = match
        velocities = velocities or no_velocities
        seconds = stamp[0] + 1e-9 * stamp[1]
        if not isfinite(sum(positions)):
            self._refuse_non_finite(required, positions)
        q, v = self._q, self._v

        for place, track in optional:  # the arm does not stop for a gripper's bad reading
            if isfinite(positions[place]):
                track.update(positions[place], velocities[place], seconds, now)
                if track.jumped_back_at == now:
                    self._note_jump(track, now)
                if track.complete_at == now and not track.is_far_outside:
                    q[track.index], v[track.index] = track.position, track.velocity
                    self._moving.add(track)
        if not required:
            return False

        for place, track in required:
            track.update(positions[place], velocities[place], seconds, now)
            q[track.index], v[track.index] = track.position, track.velocity
            if track.jumped_at == now:
                self._note_jump(track, now)
        oldest, self.is_far_outside = now, False
        for track in self.required:
            if track.complete_at < oldest:
                oldest = track.complete_at
            if track.is_far_outside:
                self.is_far_outside = True
        self.fresh_until, self.stamp = oldest + self._timeout, stamp
        self.messages += 1
        return True

    def is_fresh(self, now: float) -> bool:
        """Whether every required joint is. An optional joint that has gone quiet stops there."""
        for track in self._moving:
            if now - track.complete_at > self._timeout or track.is_far_outside:
                self._v[track.index] = 0.0
        return now <= self.fresh_until

    def missing(self, now: float) -> list[str]:
        return [track.name for track in self.required if now - track.complete_at > self._timeout]

    def _note_jump(self, track: JointTrack, now: float) -> None:
        """With two publishers, a jump may be the other's word; a jump back shows that it was."""
        if self._count_publishers() < 2:
            return
        doubt = self._timeout
        if track.jumped_back_at == now:
            self.disputed[track.name] = now + _DISPUTE_TIME
            doubt = _DISPUTE_TIME
        if track in self.required:
            self.doubted_until = max(self.doubted_until, now + doubt)

    @staticmethod
    def _refuse_non_finite(
        joints: list[tuple[int, JointTrack]], positions: Sequence[float]
    ) -> None:
        if bad := [track.name for place, track in joints if not isfinite(positions[place])]:
            raise ValueError(f"the position of {', '.join(bad)} is not finite")

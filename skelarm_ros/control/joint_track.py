"""What is known of one joint from its reported states."""

from math import inf, isfinite, nan, remainder, tau

from skelarm_ros.model import Joint

VELOCITY_FILTER_TIME = 0.01  # s
_FAR_OUTSIDE = {"revolute": 1.0, "continuous": 0.0, "prismatic": 0.25}  # rad or m past a limit
_LARGEST_POSITION = 1e9
_SMALLEST_JUMP = 0.05  # rad or m
_HIGHEST_ACCELERATION = 100.0


class JointTrack:
    """Position, velocity and age. A velocity that is not reported is estimated."""

    def __init__(self, joint: Joint, index: int, timeout: float) -> None:
        self.name, self.index = joint.name, index
        self.position = joint.rest_position
        self.velocity = nan  # unknown
        self.complete_at = -inf  # when position and velocity were last both known
        self.is_estimated = False
        self.is_far_outside = False
        self.jumped_at = self.jumped_back_at = -inf
        margin = _FAR_OUTSIDE[joint.type]
        self._lowest = max(joint.limits.lower - margin, -_LARGEST_POSITION)
        self._highest = min(joint.limits.upper + margin, _LARGEST_POSITION)
        self._wraps = joint.type == "continuous"
        self._timeout = timeout
        self._received = -inf
        self._stamp = self._jump = 0.0
        self._anchor = (nan, 0.0, -inf)  # position, stamp and receipt that the estimate is up to

    def update(self, position: float, velocity: float, stamp: float, now: float) -> None:
        """`position` is finite. `stamp` is the sender's time, or 0; `now` is that of receipt."""
        self.is_far_outside = not self._lowest <= position <= self._highest
        is_unbroken = 0 <= now - self._received <= self._timeout
        if is_unbroken and not -_SMALLEST_JUMP < position - self.position < _SMALLEST_JUMP:
            is_motion = self._judge_large_step(position, velocity, stamp, now)
        else:
            is_motion = True

        if isfinite(velocity):
            self.velocity, self.is_estimated = velocity, False
        else:
            if not self.is_estimated:
                self.is_estimated, self._anchor = True, (self.position, self._stamp, self._received)
            if not is_unbroken:
                self.velocity = nan
            if is_unbroken and is_motion:
                self._estimate(position, stamp, now)
            else:
                self._anchor = (position, stamp, now)
        self.position, self._stamp, self._received = position, stamp, now
        if isfinite(self.velocity):
            self.complete_at = now

    def _difference(self, position: float, earlier: float) -> float:
        if self._wraps:  # each is reduced first, so that no difference overflows
            return remainder(remainder(position, tau) - remainder(earlier, tau), tau)
        return position - earlier

    def _judge_large_step(self, position: float, velocity: float, stamp: float, now: float) -> bool:
        """Note a step that no motion explains. Return whether it counts towards the velocity."""
        step = self._difference(position, self.position)
        elapsed = max(now - self._received, min(stamp - self._stamp, self._timeout))
        speed = max(
            (abs(known) for known in (velocity, self.velocity) if isfinite(known)), default=0
        )
        # Messages arrive in bursts, so allow for a few more milliseconds than were seen.
        reach = 2 * speed * (elapsed + 0.005) + _HIGHEST_ACCELERATION * elapsed**2 / 2
        if abs(step) < _SMALLEST_JUMP + reach:
            return True
        is_second = now - self.jumped_at <= self._timeout
        is_reversal = step * self._jump < 0
        if is_second and is_reversal:
            self.jumped_back_at = now
        self._jump, self.jumped_at = step, now
        return is_second and not is_reversal

    def _estimate(self, position: float, stamp: float, now: float) -> None:
        earlier, earlier_stamp, earlier_receipt = self._anchor
        step = self._difference(position, earlier)
        elapsed = stamp - earlier_stamp
        if not (stamp and earlier_stamp and elapsed):  # no usable stamps: go by receipt
            if stamp and not step and now - earlier_receipt < self._timeout:
                return  # the same state, sent again
            elapsed = now - earlier_receipt
        elif not 0 < elapsed < now - earlier_receipt + 10 * self._timeout:  # the clock was set
            self._anchor = (position, stamp, now)
            return
        if isfinite(self.velocity):  # a first-order low-pass, steady however short `elapsed` is
            self.velocity += (step - self.velocity * elapsed) / (VELOCITY_FILTER_TIME + elapsed)
        elif elapsed >= VELOCITY_FILTER_TIME / 2:
            self.velocity = step / elapsed
        else:
            return  # too short to start from
        self._anchor = (position, stamp, now)

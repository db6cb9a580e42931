"""One joint's position, velocity and acceleration from whichever of them were recorded."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, sosfiltfilt

from skelarm_ros.geometry import Array

SETTLING_PERIODS = 1.5  # of the cutoff: how far the filter's edge effect reaches
_SHORTEST_GAP = 0.1  # s
SLOWEST_STEP = 0.2  # s
_SMALLEST_JUMP = 0.02  # rad or m
_FEWEST_SAMPLES = 8


def known(time: Array, values: Array | None) -> tuple[Array, Array]:
    """The finite samples of a sorted series, with the first of each repeated time."""
    if values is None:
        return time[:0], time[:0]
    if not (is_finite := np.isfinite(values)).all():
        time, values = time[is_finite], values[is_finite]
    if not (is_new := np.diff(time, prepend=-np.inf) > 0).all():
        time, values = time[is_new], values[is_new]
    return time, values


def sample(time: Array, values: Array, at: Array) -> Array:
    """Interpolate, with NaN inside gaps and outside the series."""
    if np.array_equal(time, at):
        return values
    if len(time) < 2:
        return np.full(len(at), np.nan)
    result: Array = np.interp(at, time, values, left=np.nan, right=np.nan)
    before = np.clip(np.searchsorted(time, at, "right") - 1, 0, len(time) - 2)
    steps = np.diff(time)
    is_between = (at > time[before]) & (at < time[before + 1])
    result[is_between & (steps[before] > _longest_step(steps))] = np.nan
    return result


def unwrap(angles: Array) -> Array:
    return np.unwrap(angles) if (np.abs(np.diff(angles)) > np.pi).any() else angles


def derivatives(
    time: Array, values: Array, at: Array, cutoff: float, count: int, *, can_jump: bool
) -> Array:
    """The first `count` derivatives at the times `at`, through a zero-phase low-pass filter.

    They are NaN near the ends of each unbroken stretch, where the filter cannot know them.
    """
    result = np.full((count, len(at)), np.nan)
    if len(time) > 1 and (step := np.median(np.diff(time))) > SLOWEST_STEP:
        raise ValueError(
            f"samples {step:g} s apart are too sparse to differentiate. Is the time in seconds? "
            "For one row per still pose, add velocity columns of zero"
        )
    for stretch in _stretches(time, values, _SMALLEST_JUMP if can_jump else np.inf):
        times = time[stretch]
        grid, step = np.linspace(times[0], times[-1], len(times), retstep=True)
        smooth = _on_grid(times, values[stretch], grid, float(step))
        band = min(cutoff * step, 0.3)  # in cycles per sample
        padding = min(len(grid) - 1, round(3 / band))
        smooth = sosfiltfilt(_low_pass(float(f"{band:.3g}")), smooth, padlen=padding)
        margin = min(SETTLING_PERIODS * step / band, (times[-1] - times[0]) / 3)
        inside = slice(*np.searchsorted(at, [times[0] + margin, times[-1] - margin]))
        for order in range(count):
            smooth = np.gradient(smooth, step)
            result[order, inside] = np.interp(at[inside], grid, smooth)
    return result


@lru_cache(maxsize=64)
def _low_pass(cycles_per_sample: float) -> Any:
    return butter(4, cycles_per_sample, fs=1, output="sos")


def _longest_step(steps: Array) -> float:
    return max(_SHORTEST_GAP, 3 * float(np.median(steps[:1001])))


def _stretches(time: Array, values: Array, smallest_jump: float) -> Iterator[slice]:
    """Break at gaps, and at jumps that the speed on either side does not explain."""
    if len(time) < _FEWEST_SAMPLES:
        return
    steps, changes = np.diff(time), np.abs(np.diff(values))
    is_break = steps > _longest_step(steps)
    large = np.flatnonzero(changes > smallest_jump)
    around = np.clip(large[:, None] + np.arange(-3, 4), 0, len(steps) - 1)
    speed = np.median(changes[around] / steps[around], axis=1)
    usual = np.maximum(steps[large], np.median(steps[around], axis=1))
    reach = smallest_jump + 3 * speed * usual + 50 * usual**2
    is_break[large[changes[large] > reach]] = True
    for start, stop in pairwise([0, *np.flatnonzero(is_break) + 1, len(time)]):
        if stop - start >= _FEWEST_SAMPLES:
            yield slice(start, stop)


def _on_grid(time: Array, values: Array, grid: Array, step: float) -> Array:
    steps = np.diff(time)
    if steps.max() < max(2.5 * step, 0.01):
        return np.asarray(np.interp(grid, time, values))
    # A straight line across a hole would be read as two jolts. A spline needs spread-out knots.
    knots = np.append(True, steps > step / 4)
    return np.asarray(CubicSpline(time[knots], values[knots])(grid))

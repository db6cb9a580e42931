"""Ten minutes at 1 kHz, then ten times the usual input."""

import rclpy

from benchmarks.driver import ON_STATE, ON_TIMER, OURS, PEERS, SINGLE_THREADED, Driver
from benchmarks.measure import table


def _row(label, driver, seconds, burst=1):
    before, driver.burst = driver.megabytes(), burst
    figures = driver.measure(seconds)
    return [
        label,
        f"{figures['rate']:.1f} Hz",
        f"{figures['worst gap'] / 1e3:.1f} ms",
        f"{figures['delay p99'] / 1e3:.2f} ms" if driver.delays[-1] < 1e3 else "",
        f"{before:.1f} → {driver.megabytes():.1f} MB",
    ]


def _rows():
    with Driver(OURS, parameters=ON_TIMER, accelerate=True) as driver:
        yield _row("timer, 10 minutes", driver, 600)
        yield _row("timer, flooded for 30 s", driver, 30, burst=10)
        driver.check_efforts()
    with Driver(SINGLE_THREADED, parameters=ON_TIMER, accelerate=True) as driver:
        yield _row("the same, single-threaded", driver, 30, burst=10)
    with Driver(OURS, parameters=ON_STATE) as driver:
        yield _row("per state, flooded for 30 s", driver, 30, burst=10)
    with Driver(PEERS, "timer") as driver:
        yield _row("a bare timer, 2 minutes", driver, 120)


def run():
    rclpy.init()
    table(
        "Endurance", ["run", "mean rate", "worst gap", "age of the state, p99", "memory"], _rows()
    )

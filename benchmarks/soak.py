"""Ten minutes at 1 kHz, then ten times the usual input."""

import rclpy
from rclpy.serialization import serialize_message
from support.recordings import NAMES
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from benchmarks.driver import ON_STATE, ON_TIMER, OURS, PEERS, SINGLE_THREADED, A, Driver, Q, V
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


def _send_trajectories(driver):
    """Returns the subscription to the answers."""
    point = JointTrajectoryPoint(
        positions=Q.tolist(), velocities=V.tolist(), accelerations=A.tolist()
    )
    data = serialize_message(JointTrajectory(joint_names=NAMES, points=[point] * 10_000))
    publisher = driver.node.create_publisher(JointTrajectory, "dynamics/trajectory", 1)
    driver.each_second = lambda: publisher.publish(data)
    topic = "dynamics/trajectory_with_efforts"
    return driver.node.create_subscription(JointTrajectory, topic, lambda _: None, 1, raw=True)


def _rows():
    with Driver(OURS, parameters=ON_TIMER, accelerate=True) as driver:
        yield _row("timer, 10 minutes", driver, 600)
        answers = _send_trajectories(driver)
        yield _row("timer, a 10,000-point trajectory each second", driver, 30)
        driver.each_second = None
        assert answers.handle.take_message(JointTrajectory, True)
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

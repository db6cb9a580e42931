"""The dynamics node on rclpy's standard executor, for comparison."""

import sys

from rclpy.executors import SingleThreadedExecutor

from skelarm_ros.ros.dynamics_node import create
from skelarm_ros.ros.process import run

if __name__ == "__main__":
    sys.exit(run(create, SingleThreadedExecutor))

"""The dynamics node on the executor that Humble has."""

import sys

from rclpy.executors import SingleThreadedExecutor

from skelarm_ros.ros.dynamics_node import create
from skelarm_ros.ros.process import run

if __name__ == "__main__":
    sys.exit(run(create, SingleThreadedExecutor))

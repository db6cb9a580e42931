"""Rigid-body dynamics for robot arms. Importing this package needs no ROS."""

from skelarm_ros.model import ModelError
from skelarm_ros.robot import LinkMotion, Robot, load_robot

__all__ = ["LinkMotion", "ModelError", "Robot", "load_robot"]

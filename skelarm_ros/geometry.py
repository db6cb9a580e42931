"""Rotations and 4×4 transforms on plain numbers."""

from math import cos, sin
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """Turn about the fixed x, y and z axes, in that order, as URDF does."""
    about_x = np.array([[1, 0, 0], [0, cos(roll), -sin(roll)], [0, sin(roll), cos(roll)]])
    about_y = np.array([[cos(pitch), 0, sin(pitch)], [0, 1, 0], [-sin(pitch), 0, cos(pitch)]])
    about_z = np.array([[cos(yaw), -sin(yaw), 0], [sin(yaw), cos(yaw), 0], [0, 0, 1]])
    rotation: Array = about_z @ about_y @ about_x
    return rotation


def transform(xyz: ArrayLike = (0, 0, 0), rpy: ArrayLike = (0, 0, 0)) -> Array:
    """The transform from a frame at `xyz`, turned by `rpy`, to its parent."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_from_rpy(*np.asarray(rpy))
    matrix[:3, 3] = xyz
    return matrix


def turn_z_onto(axis: Array) -> Array:
    """A transform whose z axis is the unit `axis`; a signed permutation for ±x, ±y and ±z."""
    x_axis = np.eye(3)[np.argmin(np.abs(axis))]
    x_axis = x_axis - (x_axis @ axis) * axis
    x_axis /= np.linalg.norm(x_axis)
    matrix = np.eye(4)
    matrix[:3, :3] = np.column_stack([x_axis, np.cross(axis, x_axis), axis])
    return matrix

"""Solve M a = τ − C v − g."""

import numpy as np

from skelarm_ros.codegen.trace import is_zero, require_positive
from skelarm_ros.dynamics.mass_matrix import mass_matrix
from skelarm_ros.dynamics.newton_euler import inverse_dynamics
from skelarm_ros.dynamics.tree import Tree
from skelarm_ros.geometry import Array

_ROUNDING = 1e-14  # relative to the size of M: a smaller pivot is zero


def forward_dynamics(tree: Tree, q: Array, v: Array, tau: Array, gravity: Array) -> Array:
    """Eliminate from the leaves inwards, which keeps the zeros between branches."""
    count = len(q)
    net = tau - inverse_dynamics(tree, q, v, np.zeros(count), gravity)
    matrix = mass_matrix(tree, q)
    floor = _ROUNDING * (1 + matrix.trace())
    ratios = np.zeros_like(matrix)
    for joint in reversed(range(count)):
        pivot = matrix[joint, joint]
        require_positive(
            pivot - floor,
            f"joint {tree.joint_names[joint]!r} moves no inertia of its own, so its acceleration "
            "is undefined; give its links mass and inertia, or the joint an armature",
        )
        reciprocal = 1 / pivot
        coupled = [other for other in range(joint) if not is_zero(matrix[joint, other])]
        for place, other in enumerate(coupled):
            ratios[joint, other] = ratio = matrix[joint, other] * reciprocal
            matrix[other, coupled[: place + 1]] -= ratio * matrix[joint, coupled[: place + 1]]
            net[other] -= ratio * net[joint]
        net[joint] *= reciprocal
    for joint in range(1, count):
        net[joint] -= ratios[joint, :joint] @ net[:joint]
    result: Array = net
    return result

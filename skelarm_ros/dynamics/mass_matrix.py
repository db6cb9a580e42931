"""The composite rigid body algorithm."""

import numpy as np

from skelarm_ros.dynamics.spatial import Z_AXIS, Wrench, cross
from skelarm_ros.dynamics.tree import ROOT, Tree
from skelarm_ros.geometry import Array


def mass_matrix(tree: Tree, q: Array) -> Array:
    """Column by column: the efforts that accelerate one joint with all beyond it locked."""
    placements = tree.placements(q)
    composites = [body.inertia for body in tree.bodies]
    matrix = np.zeros((len(q), len(q)), dtype=object)
    for index, body in reversed(list(enumerate(tree.bodies))):
        mass, first_moment, tensor = composites[index]
        if body.slides:
            wrench = Wrench(mass * Z_AXIS, cross(first_moment, Z_AXIS))
        else:
            wrench = Wrench(cross(Z_AXIS, first_moment), tensor @ Z_AXIS)
        column, gear = body.coordinate, body.joint.drive.multiplier
        matrix[column, column] += gear * gear * (body.effort(wrench) + body.joint.armature)

        for inner in reversed(tree.chain(index)[1:]):
            wrench = placements[inner].wrench_to_parent(wrench)
            carrier = tree.bodies[tree.bodies[inner].parent]
            coupling = gear * carrier.joint.drive.multiplier * carrier.effort(wrench)
            matrix[carrier.coordinate, column] += coupling
            matrix[column, carrier.coordinate] += coupling

        if body.parent != ROOT:
            carried = placements[index].inertia_to_parent(composites[index])
            composites[body.parent] = composites[body.parent].plus(carried)
    return matrix

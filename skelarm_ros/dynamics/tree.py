"""A model reduced for computing: one body per moving joint, with that joint along its z axis."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skelarm_ros.codegen.trace import cos, sin
from skelarm_ros.dynamics.spatial import Inertia, Placement, Wrench
from skelarm_ros.geometry import Array, turn_z_onto
from skelarm_ros.model import Joint, Model

ROOT = -1  # stands for the root link where a body's index is expected
_ROUNDING = 1e-15


class Frame(NamedTuple):
    """A link, as a fixed place on a body."""

    body: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class Body:
    joint: Joint
    parent: int
    coordinate: int  # the index in q that moves the joint
    home: Placement  # in the parent body, with the joint at zero
    inertia: Inertia  # of every link fixed to this body

    @property
    def slides(self) -> bool:
        return self.joint.type == "prismatic"

    def rate(self, rates: Array) -> Any:
        """The joint's velocity or acceleration, given those of the coordinates."""
        return self.joint.drive.multiplier * rates[self.coordinate]

    def placement(self, q: Array) -> Placement:
        position = self.rate(q) + self.joint.drive.offset
        (rotation,), translation = self.home
        if self.slides:
            return Placement((rotation,), translation + position * rotation[:, 2])
        c, s = cos(position), sin(position)
        turn = np.array([[c, -s, 0.0], [s, c, 0.0], [0.0, 0.0, 1.0]])
        return Placement((rotation, turn), translation)

    def effort(self, wrench: Wrench) -> Any:
        """The part of a wrench on this body that acts along its joint."""
        return (wrench.force if self.slides else wrench.moment)[2]


@dataclass(frozen=True, eq=False)
class Tree:
    bodies: tuple[Body, ...]  # parents before children
    frames: Mapping[str, Frame]
    joint_names: tuple[str, ...]

    @staticmethod
    def of(model: Model) -> Tree:
        coordinates = {name: index for index, name in enumerate(model.joint_names)}
        bodies: list[Body] = []
        places = {model.root: (ROOT, np.eye(4))}
        for joint in model.joints:
            body, parent_to_body = places[joint.parent]
            joint_to_body = parent_to_body @ joint.origin
            if joint.moves:
                aligned = turn_z_onto(joint.axis)
                home = _placement(joint_to_body @ aligned)
                bodies.append(Body(joint, body, coordinates[joint.drive.joint], home, Inertia()))
                body, joint_to_body = len(bodies) - 1, aligned.T
            places[joint.child] = (body, joint_to_body @ joint.child_offset)
        frames = {link: Frame(body, _placement(place)) for link, (body, place) in places.items()}
        tree = Tree(tuple(bodies), frames, model.joint_names)
        return tree.carrying((link, Inertia.of(part)) for link, part in model.masses())

    def carrying(self, loads: Iterable[tuple[str, Inertia]]) -> Tree:
        """This tree with more inertia, each given in the frame of its link."""
        inertias = [body.inertia for body in self.bodies]
        for link, load in loads:
            body, placement = self.frames[link]
            if body != ROOT:
                inertias[body] = inertias[body].plus(placement.inertia_to_parent(load))
        return self.with_inertias(inertias)

    def with_inertias(self, inertias: Iterable[Inertia]) -> Tree:
        pairs = zip(self.bodies, inertias, strict=True)
        return replace(self, bodies=tuple(replace(body, inertia=new) for body, new in pairs))

    def placements(self, q: Array) -> list[Placement]:
        return [body.placement(q) for body in self.bodies]

    def chain(self, body: int) -> list[int]:
        """The bodies from the root out to `body`."""
        chain = []
        while body != ROOT:
            chain.append(body)
            body = self.bodies[body].parent
        return chain[::-1]

    def fold(self, efforts: Iterable[Any]) -> Array:
        """One effort per coordinate from one per body: a mimic's load goes to its leader."""
        folded = np.zeros(len(self.joint_names), dtype=object)
        for body, effort in zip(self.bodies, efforts, strict=True):
            folded[body.coordinate] += body.joint.drive.multiplier * effort
        return folded


def _placement(transform: Array) -> Placement:
    """Remove rounding such as cos(π/2) = 6e-17, so that zeros and ones fold away."""
    whole = np.round(transform)
    transform = np.where(np.abs(transform - whole) < _ROUNDING, whole, transform)
    return Placement((transform[:3, :3],), transform[:3, 3])

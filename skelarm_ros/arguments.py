"""Checks for the gravity and payload values that callers and parameters supply."""

import numpy as np
from numpy.typing import ArrayLike

from skelarm_ros.codegen.function import real_array
from skelarm_ros.geometry import Array
from skelarm_ros.model import LARGEST_VALUE, TENSOR_ENTRIES, Inertial, tensor_from_entries


def finite_array(name: str, value: ArrayLike, *shapes: tuple[int, ...]) -> Array:
    """A float64 copy of `value`, which must have one of the shapes."""
    array = real_array(name, value).astype(float)
    if array.shape not in shapes:
        forms = [
            f"{'×'.join(map(str, shape))} numbers" if shape else "a number" for shape in shapes
        ]
        raise ValueError(f"{name} must be {' or '.join(forms)}, not {array.tolist()}")
    if not (np.abs(array) <= LARGEST_VALUE).all():
        raise ValueError(f"{name} must be finite and within ±{LARGEST_VALUE:g}: {array.tolist()}")
    return array


def checked_load(mass: ArrayLike, com: ArrayLike, inertia: ArrayLike | None) -> Inertial:
    """`inertia` is a diagonal, the six entries in URDF's order, a 3×3 matrix, or `None`."""
    kilograms = float(finite_array("payload mass", mass, ()))
    if kilograms < 0:
        raise ValueError(f"payload mass must not be negative: {kilograms}")
    given = (0, 0, 0) if inertia is None else inertia
    tensor = finite_array("payload inertia", given, (3,), (6,), (3, 3))
    if tensor.shape == (3,):
        tensor = np.diag(tensor)
    elif tensor.shape == (6,):
        tensor = tensor_from_entries(dict(zip(TENSOR_ENTRIES, tensor, strict=True)))
    tolerance = 1e-6 * np.abs(tensor).max()
    if np.abs(tensor - tensor.T).max() > tolerance or np.linalg.eigvalsh(tensor)[0] < -tolerance:
        raise ValueError(
            f"payload inertia must be symmetric with no negative moment: {tensor.tolist()}"
        )
    return Inertial(kilograms, finite_array("payload com", com, (3,)), (tensor + tensor.T) / 2)

"""Run numpy code on symbolic scalars and keep the arithmetic that is left.

Zeros, ones and signs fold away, repeated subexpressions merge and unused values drop out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/"}


class Instruction(NamedTuple):
    """One value of a program.

    `op` is a key of INFIX, or neg, sin, cos, saturate, or one of three with a `detail`:
    constant (its value), input (argument and element) and positive (index of its message).
    """

    op: str
    operands: tuple[int, ...] = ()  # indices of earlier instructions
    detail: Any = None


@dataclass(frozen=True)
class Program:
    """A function from vectors to one array."""

    inputs: Mapping[str, int]  # the name and length of each argument
    instructions: tuple[Instruction, ...]
    outputs: tuple[int, ...]  # the instruction behind each element of the result, row by row
    shape: tuple[int, ...]
    failures: tuple[str, ...]  # the messages of the `positive` instructions

    def ancestors(self, values: Iterable[int]) -> set[int]:
        """The given instructions and all that they depend on."""
        needed = set(values)
        for index in range(max(needed, default=-1), -1, -1):
            if index in needed:
                needed.update(self.instructions[index].operands)
        return needed


class _Recorder:
    def __init__(self) -> None:
        self.indices: dict[tuple[str, tuple[int, ...], Any], int] = {}
        self.failures: list[str] = []

    def record(self, op: str, operands: tuple[int, ...] = (), detail: Any = None) -> int:
        return self.indices.setdefault((op, operands, detail), len(self.indices))

    def index_of(self, value: Scalar | float) -> int:
        if not isinstance(value, Scalar):
            return self.record("constant", (), float(value) + 0.0)
        return self.record("neg", (value.index,)) if value.sign < 0 else value.index


class Scalar:
    """A symbolic real number: a recorded value and a sign, which makes negation free."""

    __slots__ = ("index", "recorder", "sign")

    def __init__(self, recorder: _Recorder, index: int, sign: int = 1) -> None:
        self.recorder, self.index, self.sign = recorder, index, sign

    def apply(self, op: str, *operands: int, sign: int = 1) -> Scalar:
        return Scalar(self.recorder, self.recorder.record(op, operands), sign)

    def _split(self, other: Scalar | float) -> tuple[int, int]:
        """Index and sign of the other operand."""
        if isinstance(other, Scalar):
            return other.index, other.sign
        return self.recorder.index_of(abs(other)), -1 if other < 0 else 1

    def __neg__(self) -> Scalar:
        return Scalar(self.recorder, self.index, -self.sign)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if is_zero(other):
            return self
        (first, sign), (second, second_sign) = sorted([self._split(self), self._split(other)])
        if sign == second_sign:
            return self.apply("add", first, second, sign=sign)
        return 0.0 if first == second else self.apply("sub", first, second, sign=sign)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if not isinstance(other, Scalar) and other in (0, 1, -1):
            return 0.0 if other == 0 else self if other == 1 else -self
        index, sign = self._split(other)
        return self.apply("mul", *sorted((self.index, index)), sign=self.sign * sign)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __rtruediv__(self, other: float) -> Scalar:
        index, sign = self._split(other)
        return self.apply("div", index, self.index, sign=self.sign * sign)

    def __bool__(self) -> bool:
        raise TypeError("traced code cannot branch on a symbolic value")


def is_zero(value: Any) -> bool:
    """Whether a value is zero for every input."""
    return not isinstance(value, Scalar) and bool(value == 0)


def sin(angle: Any) -> Any:
    if isinstance(angle, Scalar):
        return angle.apply("sin", angle.index, sign=angle.sign)
    return math.sin(angle)


def cos(angle: Any) -> Any:
    return angle.apply("cos", angle.index) if isinstance(angle, Scalar) else math.cos(angle)


def saturate(value: Any) -> Any:
    """Clip to [-1, 1]. NaN stays NaN."""
    if isinstance(value, Scalar):
        return value.apply("saturate", value.index, sign=value.sign)
    return value.clip(-1, 1) if isinstance(value, np.ndarray) else min(max(value, -1.0), 1.0)


def require_positive(value: Any, message: str) -> Any:
    """Pass a value on; the program raises ValueError(message) where it is zero or less."""
    if not isinstance(value, Scalar):
        if value <= 0:
            raise ValueError(message)
        return value
    recorder = value.recorder
    recorder.failures.append(message)
    operands = (recorder.index_of(value),)
    return Scalar(recorder, recorder.record("positive", operands, len(recorder.failures) - 1))


def trace(function: Callable[..., Any], inputs: Mapping[str, int]) -> Program:
    """Call `function` with one symbolic vector per input, and return what it computed."""
    recorder = _Recorder()

    def vector(argument: int, length: int) -> NDArray[Any]:
        indices = [recorder.record("input", (), (argument, element)) for element in range(length)]
        return np.array([Scalar(recorder, index) for index in indices], dtype=object)

    arguments = [vector(argument, length) for argument, length in enumerate(inputs.values())]
    result = np.asarray(function(*arguments), dtype=object)
    outputs = tuple(recorder.index_of(value) for value in result.flat)
    recorded = tuple(Instruction(*key) for key in recorder.indices)
    return _prune(Program(dict(inputs), recorded, outputs, result.shape, tuple(recorder.failures)))


def _prune(program: Program) -> Program:
    checks = [index for index, step in enumerate(program.instructions) if step.op == "positive"]
    kept = sorted(program.ancestors([*program.outputs, *checks]))
    renumbered = {old: new for new, old in enumerate(kept)}
    instructions = tuple(
        Instruction(op, tuple(renumbered[operand] for operand in operands), detail)
        for op, operands, detail in (program.instructions[index] for index in kept)
    )
    if not all(math.isfinite(step.detail) for step in instructions if step.op == "constant"):
        raise ValueError("a constant overflows: the model's values are too large")
    outputs = tuple(renumbered[index] for index in program.outputs)
    return Program(program.inputs, instructions, outputs, program.shape, program.failures)

"""The numpy back end: one Python source, run on floats for a state and on arrays for a batch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skelarm_ros.codegen.statements import statements
from skelarm_ros.codegen.trace import Program, saturate

_CHUNK_ROWS = 4096  # long enough to hide numpy's cost per call, short enough for the cache
_CHUNK_VALUES = 2_000_000  # bounds the memory of programs with very wide results
_FEWEST_ROWS_FOR_ARRAYS = 24


def _source(program: Program) -> str:
    assignments, outputs = statements(program, lambda argument, element: f"x{argument}_{element}")
    lines = [
        "".join(f"x{argument}_{element}, " for element in range(length)) + f"= x{argument}"
        for argument, length in enumerate(program.inputs.values())
    ]
    lines += [f"{variable} = {expression}" for variable, expression in assignments]
    lines.append(f"return [{', '.join(outputs)}]")
    arguments = ", ".join(f"x{argument}" for argument in range(len(program.inputs)))
    return "\n    ".join([f"def run({arguments}):", *lines])


class NumpyRunner:
    def __init__(self, program: Program) -> None:
        self._shape = program.shape
        self._chunk_rows = max(1, min(_CHUNK_ROWS, _CHUNK_VALUES // len(program.outputs)))
        code = compile(_source(program), "<traced program>", "exec")

        def define(any_of: Callable[[Any], Any], **functions: Any) -> Callable[..., list[Any]]:
            def positive(value: Any, failure: int) -> Any:
                if any_of(value <= 0):
                    raise ValueError(program.failures[failure])
                return value

            namespace = {**functions, "positive": positive}
            exec(code, namespace)
            run: Callable[..., list[Any]] = namespace["run"]
            return run

        self._on_floats = define(bool, sin=math.sin, cos=math.cos, saturate=saturate)
        self._on_arrays = define(np.any, sin=np.sin, cos=np.cos, saturate=saturate)

    def one(self, *vectors: NDArray[Any]) -> NDArray[Any]:
        try:
            values = self._on_floats(*[vector.tolist() for vector in vectors])
        except (ValueError, ZeroDivisionError):
            # Floats raise where arrays give NaN, as for sin(inf). A failed check raises again.
            with np.errstate(all="ignore"):
                values = self._on_arrays(*vectors)
        result = np.array(values)
        return result if len(self._shape) == 1 else result.reshape(self._shape)

    def many(self, tables: Sequence[NDArray[Any]], out: NDArray[Any]) -> None:
        if len(out) < _FEWEST_ROWS_FOR_ARRAYS:
            for row, vectors in enumerate(zip(*tables, strict=True)):
                out[row] = self.one(*vectors).ravel()
            return
        with np.errstate(all="ignore"):
            for start in range(0, len(out), self._chunk_rows):
                rows = slice(start, start + self._chunk_rows)
                columns = [np.ascontiguousarray(table[rows].T) for table in tables]
                for target, value in zip(out[rows].T, self._on_arrays(*columns), strict=True):
                    target[...] = value

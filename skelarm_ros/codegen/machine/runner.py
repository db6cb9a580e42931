"""Run one program as machine code, compiling each kernel when it is first needed."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skelarm_ros.codegen.machine.batch import OUT_OF_MEMORY, Table, compile_batch_loop
from skelarm_ros.codegen.machine.entry import MOST_ARGUMENTS, MOST_RESULT_AXES, Plan, builtin
from skelarm_ros.codegen.machine.jit import COMPILING, LANES, MachineCode
from skelarm_ros.codegen.machine.kernel import compile_kernel
from skelarm_ros.codegen.machine.sincos import compile_sincos
from skelarm_ros.codegen.trace import Program

__all__ = ["MachineRunner", "Plan"]

_INSTRUCTIONS_PER_THREAD = 8_000_000  # less work than this does not repay starting a thread
_Kernel = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_BatchLoop = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * 7)  # releases the GIL
_sincos = cache(compile_sincos)
_batch_loop = cache(compile_batch_loop)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class MachineRunner:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._kernels: dict[int, MachineCode] = {}
        work = len(program.instructions) + 4 * len(program.outputs)
        self._rows_per_thread = max(LANES, _INSTRUCTIONS_PER_THREAD // work)
        self.plan = Plan(arguments=-1)  # matches no call
        widths = tuple(program.inputs.values())
        if len(widths) <= MOST_ARGUMENTS and len(program.shape) <= MOST_RESULT_AXES:
            self.plan = Plan(
                most_rows=2 * self._rows_per_thread,
                arguments=len(widths),
                widths=widths,
                total_width=sum(widths),
                result_size=len(program.outputs),
                result_axes=len(program.shape),
                result_shape=program.shape,
            )
        self.one = self.shortcut(self._one_through_ctypes)

    def shortcut(self, fallback: Callable[..., NDArray[Any]]) -> Callable[..., NDArray[Any]]:
        """A built-in for this program. `fallback` must keep this runner alive."""
        return builtin({None: ctypes.addressof(self.plan)}, fallback, "compiled")

    def _kernel(self, lanes: int) -> int:
        if lanes not in self._kernels:
            with COMPILING:
                if lanes not in self._kernels:
                    kernel = compile_kernel(self._program, lanes, _sincos())
                    if lanes == 1:
                        self.plan.scalar_kernel = kernel.address
                    else:
                        self.plan.batch_loop = _batch_loop().address
                        self.plan.vector_kernel = kernel.address
                    self._kernels[lanes] = kernel
        return self._kernels[lanes].address

    def _check(self, status: int) -> None:
        if status == OUT_OF_MEMORY:
            raise MemoryError
        if status:
            raise ValueError(self._program.failures[status - 1])

    def _one_through_ctypes(self, *vectors: NDArray[Any]) -> NDArray[Any]:
        kernel = _Kernel(self._kernel(1))
        packed = np.concatenate(vectors)
        address, pointers = packed.ctypes.data, (ctypes.c_void_p * len(vectors))()
        for index, vector in enumerate(vectors):
            pointers[index] = address
            address += vector.nbytes
        result = np.empty(self._program.shape)
        self._check(kernel(pointers, result.ctypes.data))
        return result

    def many(self, tables: Sequence[NDArray[Any]], out: NDArray[Any]) -> None:
        kernel = self._kernel(LANES)
        loop = _BatchLoop(self.plan.batch_loop)
        columns = sum(table.shape[1] for table in tables)

        def run(start: int, stop: int) -> None:
            views = (Table * len(tables))()
            for index, table in enumerate(tables):
                first_row = table.ctypes.data + start * table.strides[0]
                views[index] = Table(first_row, *table.strides, table.shape[1])
            inputs = ctypes.addressof(views), len(tables), columns
            target = out.ctypes.data + start * out.strides[0]
            self._check(loop(kernel, *inputs, target, out.shape[1], stop - start))

        threads = min(_usable_cores(), len(out) // self._rows_per_thread)
        if threads < 2:
            run(0, len(out))
            return
        # Threads live for one call only, so a forked child inherits no dead pool.
        bounds = [len(out) * part // threads for part in range(threads + 1)]
        with ThreadPoolExecutor(threads - 1) as pool:
            others = pool.map(run, bounds[1:-1], bounds[2:])
            run(0, bounds[1])
            list(others)

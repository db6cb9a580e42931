"""The loop that feeds rows of any layout to a vector kernel, one row per lane."""

import ctypes
from typing import Any

from skelarm_ros.codegen.machine.jit import (
    DOUBLE,
    INT,
    LANES,
    VOID,
    WORD,
    MachineCode,
    Routine,
    address_of,
)

OUT_OF_MEMORY = -1
_VECTOR_BYTES = 8 * LANES


class Table(ctypes.Structure):
    """A two-dimensional float64 array, with strides in bytes."""

    _fields_ = tuple(
        (name, ctypes.c_ssize_t) for name in ("data", "row_stride", "column_stride", "columns")
    )


def compile_batch_loop() -> MachineCode:
    """`int (kernel, tables, table_count, input_columns, out, out_columns, rows)`.

    `input_columns` is the sum over the tables. Returns the kernel's status, or OUT_OF_MEMORY.
    """
    code = Routine(INT, [WORD] * 7)
    kernel, tables, table_count, input_columns, out, out_columns, rows = code.arguments
    pointers = code.stack(table_count)
    size = code.offset(_VECTOR_BYTES, code.add(input_columns, out_columns), _VECTOR_BYTES)
    memory = code.call_at(address_of(ctypes.pythonapi.PyMem_RawMalloc), WORD, size)
    with code.if_then(code.test(memory, "==", 0), likely=False):
        code.ret(INT(OUT_OF_MEMORY))

    def finish(status: Any) -> None:
        code.call_at(address_of(ctypes.pythonapi.PyMem_RawFree), VOID, memory)
        code.ret(status)

    # The scratch memory holds one aligned vector per column: results first, then inputs.
    results = code.and_(code.add(memory, WORD(_VECTOR_BYTES - 1)), WORD(-_VECTOR_BYTES))
    code.write(pointers, code.offset(results, out_columns, _VECTOR_BYTES))
    with code.loop(code.sub(table_count, WORD(1))) as index:
        columns = code.field(code.offset(tables, index, ctypes.sizeof(Table)), Table.columns)
        pointer = code.offset(pointers, index)
        code.write(code.offset(pointer, 1), code.offset(code.read(pointer), columns, _VECTOR_BYTES))

    last_row = code.sub(rows, WORD(1))
    with code.loop(rows, LANES) as start:
        # Lanes past the end repeat the last row, so nothing outside the arrays is touched.
        wanted = [code.add(start, WORD(lane)) for lane in range(LANES)]
        lane_rows = [code.select(code.test(row, "<", rows), row, last_row) for row in wanted]

        with code.loop(table_count) as index:
            table = code.offset(tables, index, ctypes.sizeof(Table))
            data, row_stride, column_stride, columns = (
                code.field(table, getattr(Table, name)) for name, *_ in Table._fields_
            )
            sources = [code.offset(data, row, row_stride) for row in lane_rows]
            target = code.read(code.offset(pointers, index))
            upcoming = code.offset(sources[0], LANES, row_stride)
            is_by_rows = code.test(column_stride, "==", 8)
            ahead = code.select(is_by_rows, WORD(_VECTOR_BYTES), column_stride)
            with code.loop(columns) as column:
                code.prefetch(code.offset(upcoming, column, ahead))  # arrives while the kernel runs
                cells = [code.offset(source, column, column_stride) for source in sources]
                vector = code.vector([code.read(cell, DOUBLE) for cell in cells])
                code.write(code.offset(target, column, _VECTOR_BYTES), vector)

        status = code.call_at(kernel, INT, pointers, results)
        with code.if_then(code.test(status, "!=", 0), likely=False):
            finish(status)

        targets = [code.offset(out, code.mul(row, out_columns), 8) for row in lane_rows]
        upcoming = code.offset(targets[0], out_columns, _VECTOR_BYTES)
        with code.loop(out_columns) as column:
            code.prefetch(code.offset(upcoming, column, _VECTOR_BYTES))
            vector = code.offset(results, column, _VECTOR_BYTES)
            for lane, target in enumerate(targets):
                value = code.read(code.offset(vector, lane, 8), DOUBLE)
                code.write(code.offset(target, column, 8), value)
    finish(INT(0))
    return code.compile()

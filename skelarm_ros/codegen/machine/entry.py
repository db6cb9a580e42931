"""A CPython built-in that takes arrays straight to a kernel.

It serves only what it has proved safe: vectors that are lists of floats or contiguous ndarrays of
native float64, or tables of native float64 with the same number of rows, each of the width that the
kernel expects. Every other call, a failed check included, goes unchanged to a Python fallback,
which converts it or raises.
"""

import ctypes
from collections.abc import Callable
from ctypes import c_char, c_char_p, c_int, c_ssize_t, c_void_p, py_object, pythonapi
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skelarm_ros.codegen.machine.batch import Table
from skelarm_ros.codegen.machine.jit import (
    COMPILING,
    DOUBLE,
    INT,
    VOID,
    WORD,
    MachineCode,
    Routine,
    address_of,
)

MOST_ARGUMENTS = 12
MOST_RESULT_AXES = 3
_FLOAT64 = np.dtype(np.float64)
_METH_FASTCALL_KEYWORDS = 0x80 | 0x02
_PYARRAY_NEW = 93  # its place in numpy's table of C functions
_TYPE_OFFSET = object.__basicsize__ - ctypes.sizeof(c_void_p)
_CALL = "fallback"


class Plan(ctypes.Structure):
    """What the built-in needs to know of one program. A kernel is 0 until it is compiled."""

    _fields_ = (
        ("scalar_kernel", c_ssize_t),
        ("vector_kernel", c_ssize_t),
        ("batch_loop", c_ssize_t),
        ("most_rows", c_ssize_t),  # longer batches go to the fallback, which has threads
        ("arguments", c_ssize_t),
        ("widths", c_ssize_t * MOST_ARGUMENTS),
        ("total_width", c_ssize_t),
        ("result_size", c_ssize_t),
        ("result_axes", c_ssize_t),
        ("result_shape", c_ssize_t * MOST_RESULT_AXES),
    )


class _Array(ctypes.Structure):
    """The start of numpy's PyArrayObject, the same in numpy 1 and 2."""

    _fields_ = (
        ("head", c_char * object.__basicsize__),
        ("data", c_void_p),
        ("ndim", c_int),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("base", c_void_p),
        ("dtype", c_void_p),
    )


class _List(ctypes.Structure):
    _fields_ = (("head", c_char * object.__basicsize__), ("length", c_ssize_t), ("items", c_void_p))


class _MethodDef(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("function", c_void_p), ("flags", c_int), ("doc", c_char_p))


def _numpy_function(index: int) -> int:
    open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(c_void_p), py_object, c_char_p)
    extension: Any = np.empty.__self__  # type: ignore[attr-defined]
    table = open_capsule(("PyCapsule_GetPointer", pythonapi))(extension._ARRAY_API, None)
    return int(table[index])


class _Entry(Routine):
    """`PyObject *(bound, args, positional_count, keyword_names)`; see `builtin` for `bound`."""

    def __init__(self) -> None:
        super().__init__(WORD, [WORD] * 4)
        self.bound, self.args, self.positional, self.keywords = self.arguments
        self.pointers = self.stack(MOST_ARGUMENTS)
        self.tables = self.stack(MOST_ARGUMENTS * len(Table._fields_))
        self.dimensions = self.stack(1 + MOST_RESULT_AXES)
        self.fallback = self.append_basic_block()

        has_keywords = self.test(self.keywords, "!=", 0)
        keywords = self.select(has_keywords, self.keywords, WORD(id(())))
        self.keyword_count = self.read(self.add(keywords, WORD(object.__basicsize__)))
        self.count = self.add(self.positional, self.keyword_count)

        self.plan = self.find_plan()
        first = self.read(self.args)
        with (
            self.if_then(self.test(self.type_of(first), "==", id(np.ndarray))),
            self.if_then(self.test(self.field(first, _Array.ndim, INT), "==", 2)),
        ):
            self.serve_table(self.axis(first, _Array.shape, 0))
        self.serve_one()
        self.position_at_end(self.fallback)
        self.call_fallback()

    def python(self, name: str, result: Any, *arguments: Any) -> Any:
        return self.call_at(address_of(getattr(pythonapi, name)), result, *arguments)

    def item(self, a_tuple: Any, index: int) -> Any:
        return self.read(self.offset(self.add(a_tuple, WORD(tuple.__basicsize__)), index))

    def type_of(self, value: Any) -> Any:
        return self.read(self.add(value, WORD(_TYPE_OFFSET)))

    def require(self, left: Any, operator: str, right: Any) -> None:
        passed = self.append_basic_block()
        self.cbranch(self.test(left, operator, right), passed, self.fallback).set_weights([99, 1])
        self.position_at_end(passed)

    def find_plan(self) -> Any:
        """A last argument that is a string picks the plan; without one, `None` does."""
        self.require(self.positional, ">", 0)
        self.require(self.keyword_count, "<=", 1)
        last = self.read(self.offset(self.args, self.sub(self.count, WORD(1))))
        has_key = self.test(self.type_of(last), "==", id(str))
        self.array_count = self.sub(self.count, self.zext(has_key, WORD))
        with self.if_then(self.test(self.keyword_count, "==", 1)):
            self.require(self.array_count, "==", self.positional)
            self.require(self.item(self.keywords, 0), "==", self.item(self.bound, 2))
        key = self.select(has_key, last, WORD(id(None)))
        found = self.python("PyDict_GetItem", WORD, self.item(self.bound, 0), key)
        self.require(found, "!=", 0)
        plan = self.python("PyLong_AsVoidPtr", WORD, found)
        self.require(self.field(plan, Plan.arguments), "==", self.array_count)
        return plan

    def array(self, index: Any) -> Any:
        array = self.read(self.offset(self.args, index))
        self.require(self.type_of(array), "==", id(np.ndarray))
        self.require(self.field(array, _Array.dtype), "==", id(_FLOAT64))
        return array

    def axis(self, array: Any, member: Any, index: int) -> Any:
        return self.read(self.offset(self.field(array, member), index))

    def new_result(self, axes: Any, shape: Any) -> Any:
        arguments = id(np.ndarray), self.trunc(axes, INT), shape, INT(_FLOAT64.num)
        result = self.call_at(
            _numpy_function(_PYARRAY_NEW), WORD, *arguments, 0, 0, INT(0), INT(0), 0
        )
        with self.if_then(self.test(result, "==", 0), likely=False):
            self.ret(result)  # numpy has set MemoryError
        return result

    def finish(self, result: Any, status: Any) -> None:
        with self.if_then(self.test(status, "==", 0), likely=True):
            self.ret(result)
        self.python("Py_DecRef", VOID, result)
        self.branch(self.fallback)

    def width(self, index: Any) -> Any:
        return self.field(self.offset(self.plan, index), Plan.widths)

    def copy_of_list(self, items: Any, width: Any) -> Any:
        self.require(self.field(items, _List.length), "==", width)
        copy = self.stack(self.mul(width, WORD(64 // WORD.width)))
        with self.loop(width) as index:
            item = self.read(self.offset(self.field(items, _List.items), index))
            self.require(self.type_of(item), "==", id(float))
            self.write(self.offset(copy, index, 8), self.python("PyFloat_AsDouble", DOUBLE, item))
        return copy

    def serve_one(self) -> None:
        kernel = self.field(self.plan, Plan.scalar_kernel)
        self.require(kernel, "!=", 0)
        with self.loop(self.array_count) as index:
            argument, width = self.read(self.offset(self.args, index)), self.width(index)
            pointer = self.offset(self.pointers, index)
            with self.if_else(self.test(self.type_of(argument), "==", id(list))) as (
                is_list,
                other,
            ):
                with is_list:
                    self.write(pointer, self.copy_of_list(argument, width))
                with other:
                    array = self.array(index)
                    self.require(self.field(array, _Array.ndim, INT), "==", 1)
                    self.require(self.axis(array, _Array.shape, 0), "==", width)
                    self.require(self.axis(array, _Array.strides, 0), "==", 8)
                    self.write(pointer, self.field(array, _Array.data))
        shape = self.add(self.plan, WORD(Plan.result_shape.offset))
        result = self.new_result(self.field(self.plan, Plan.result_axes), shape)
        out = self.field(result, _Array.data)
        self.finish(result, self.call_at(kernel, INT, self.pointers, out))

    def serve_table(self, rows: Any) -> None:
        kernel = self.field(self.plan, Plan.vector_kernel)
        self.require(kernel, "!=", 0)
        self.require(rows, "<=", self.field(self.plan, Plan.most_rows))
        with self.loop(self.array_count) as index:
            array, width = self.array(index), self.width(index)
            self.require(self.field(array, _Array.ndim, INT), "==", 2)
            self.require(self.axis(array, _Array.shape, 0), "==", rows)
            self.require(self.axis(array, _Array.shape, 1), "==", width)
            table = self.offset(self.tables, index, ctypes.sizeof(Table))
            strides = [self.axis(array, _Array.strides, axis) for axis in (0, 1)]
            for position, value in enumerate([self.field(array, _Array.data), *strides, width]):
                self.write(self.offset(table, position), value)

        self.write(self.dimensions, rows)
        for axis in range(MOST_RESULT_AXES):
            length = self.field(self.offset(self.plan, axis), Plan.result_shape)
            self.write(self.offset(self.dimensions, 1 + axis), length)
        axes = self.add(self.field(self.plan, Plan.result_axes), WORD(1))
        result = self.new_result(axes, self.dimensions)
        inputs = self.tables, self.array_count, self.field(self.plan, Plan.total_width)
        out = self.field(result, _Array.data), self.field(self.plan, Plan.result_size)
        thread = self.python("PyEval_SaveThread", WORD)
        loop = self.field(self.plan, Plan.batch_loop)
        status = self.call_at(loop, INT, kernel, *inputs, *out, rows)
        self.python("PyEval_RestoreThread", VOID, thread)
        self.finish(result, status)

    def call_fallback(self) -> None:
        # Python 3.10 exports the vector call only for methods, so the fallback is an attribute.
        arguments = self.python("PyMem_Malloc", WORD, self.offset(8, self.count))
        with self.if_then(self.test(arguments, "==", 0), likely=False):
            self.ret(self.python("PyErr_NoMemory", WORD))
        self.write(arguments, self.item(self.bound, 1))
        with self.loop(self.count) as index:
            argument = self.read(self.offset(self.args, index))
            self.write(self.offset(self.offset(arguments, 1), index), argument)
        positional = self.add(self.positional, WORD(1))
        result = self.python(
            "PyObject_VectorcallMethod", WORD, id(_CALL), arguments, positional, self.keywords
        )
        self.python("PyMem_Free", VOID, arguments)
        self.ret(result)


@cache
def _entry() -> MachineCode:
    return _Entry().compile()


@cache
def _definition(name: str, doc: str) -> _MethodDef:
    """Cached for good, because CPython keeps a bare pointer to it."""
    return _MethodDef(name.encode(), _entry().address, _METH_FASTCALL_KEYWORDS, doc.encode())


_new_builtin = ctypes.PYFUNCTYPE(py_object, c_void_p, py_object, c_void_p)(
    ("PyCFunction_NewEx", pythonapi)
)


def builtin(
    plans: dict[str | None, int],
    fallback: Any,
    name: str,
    doc: str = "",
    keyword: str | None = None,
) -> Callable[..., NDArray[Any]]:
    """A function `f(*arrays)` or `f(*arrays, key)`, with `keyword` as the key's name.

    `plans` maps keys to addresses of plans and may grow later. `fallback` must keep the plans
    and their kernels alive.
    """
    with COMPILING:
        definition = _definition(name, doc)
    bound = plans, SimpleNamespace(fallback=fallback), keyword
    call: Callable[..., NDArray[Any]] = _new_builtin(ctypes.addressof(definition), bound, None)
    return call

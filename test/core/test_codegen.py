"""The back ends against plain Python arithmetic, on random programs."""

import operator

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from skelarm_ros.codegen.function import Function
from skelarm_ros.codegen.trace import cos, saturate, sin, trace

OPERATIONS = [
    operator.add,
    operator.sub,
    operator.mul,
    lambda x, _: -x,
    lambda x, y: x * (1 / (2 + y * y)),
    lambda x, _: saturate(x),
]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(OPERATIONS), st.integers(0, 99), st.integers(0, 99)), max_size=30
    )
)
def test_a_random_program(backend, steps):
    def function(x):
        values = [*x, sin(-x[0]), cos(x[1] - 2 * x[2]), 0.0, 1.0, -1.0, -0.3]
        for operation, first, second in steps:
            values.append(operation(values[first % len(values)], values[second % len(values)]))
        return values[::-3]

    compiled = Function(trace(function, {"x": 3}), backend).call
    inputs = np.random.default_rng(0).uniform(-1.2, 1.2, (30, 3))
    expected = [function(row.tolist()) for row in inputs]
    np.testing.assert_allclose(compiled(inputs), expected, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(compiled(inputs[0]), expected[0], rtol=1e-9, atol=1e-12)


def test_zeros_ones_repeats_and_dead_values_leave_no_arithmetic():
    def function(x):
        _unused = x[0] * x[0]
        return [x[0] * 1 + x[1] * 0, x[0] * x[1] - x[1] * x[0], -x[0] * -x[1], x[1] * x[0]]

    assert [step.op for step in trace(function, {"x": 2}).instructions] == [
        "input",
        "input",
        "mul",
        "constant",
    ]

"""What the controller is left holding."""

from contextlib import suppress
from math import pi

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from support.models import GRIPPER, two_link_efforts
from support.rig import STEP, Rig, make_settings

Q, V, A = (0.4, -0.7), (0.8, 0.3), (6.0, -4.0)
GRAVITY, FULL = two_link_efforts(Q), two_link_efforts(Q, V, A)


def commanding(mode="inverse_dynamics", adds_gravity=False, **others):
    others = {(name if name == "model" else f"command__{name}"): x for name, x in others.items()}
    return Rig(command__mode=mode, command__driver_adds_gravity=adds_gravity, **others)


def moving(rig):
    return lambda: rig.state(Q, V), lambda: rig.cycle.inputs.set_acceleration(A, rig.now)


def largest_step(commands):
    return np.abs(np.diff(commands, axis=0)).max()


@pytest.mark.parametrize(
    ("mode", "adds_gravity", "expected"),
    [
        ("gravity", False, GRAVITY),
        ("gravity", True, np.zeros(2)),
        ("inverse_dynamics", False, FULL),
        ("inverse_dynamics", True, FULL - GRAVITY),
    ],
)
def test_each_mode_with_plain_damping_blends_in_from_gravity(mode, adds_gravity, expected):
    rig = commanding(mode, adds_gravity, kd=2)
    assert rig.run(0.1) is None
    assert rig.run(0.3, *moving(rig)) == approx(expected - 2 * np.array(V))
    assert rig.commands[0] == approx(GRAVITY * (not adds_gravity))
    assert largest_step(rig.commands) < 0.1


def test_the_command_is_clamped_and_then_scaled():
    rig = commanding(max_effort=[10, 100], scale=[-0.5, 2])
    assert rig.run(0.3, *moving(rig)) == approx([-5, 2 * FULL[1]])
    assert rig.health.measure(rig.now)["saturated joints"] == "shoulder"
    assert rig.run(0.2) == approx([-5, 2 * GRAVITY[1]])


def test_the_slew_limit_holds_even_after_a_stall_but_not_for_the_fallback():
    rig = commanding(max_rate=4)
    rig.run(0.5, *moving(rig))
    assert largest_step(rig.commands) == approx(4 * STEP)
    rig.now += 60
    rig.run(STEP, *moving(rig))
    assert largest_step(rig.commands) == approx(4 * 0.05)
    rig.cycle.is_enabled = False
    assert rig.run(STEP, *moving(rig)) == approx(GRAVITY)


def test_pd_acts_on_a_fresh_reference_only_and_never_jumps():
    rig = commanding("gravity", kp=[10, 20], kd=1)
    state, damped = (lambda: rig.state(Q, V)), GRAVITY - V
    rig.run(0.3, state)
    assert rig.run(0.3, state, lambda: rig.reference((1.4, -0.2), (1, 1))) == approx(damped + 11)
    assert rig.run(0.4, state) == approx(damped)
    assert largest_step(rig.commands) < 0.1


def test_pd_takes_the_short_way_round_on_continuous_joints_only(write):
    rig = commanding("gravity", True, kp=1, model=write("a.yaml", GRIPPER))
    command = rig.run(0.3, lambda: rig.state([3, 3 + 4 * pi]), lambda: rig.reference([-3, -3]))
    assert command == approx([-6, 2 * pi - 6])


@pytest.mark.parametrize("adds_gravity", [False, True])
def test_a_change_of_payload_and_gravity_blends(adds_gravity):
    rig = commanding(adds_gravity=adds_gravity)
    rig.run(0.3, *moving(rig))
    rig.cycle.change_loads(make_settings(payload__mass=1).loads, rig.now)
    rig.run(0.1, *moving(rig))
    rig.cycle.change_loads(make_settings(payload__mass=0.5, gravity=[0, -5, 0]).loads, rig.now)
    gravity = 0 if adds_gravity else 5
    assert rig.run(0.3, *moving(rig)) == approx(two_link_efforts(Q, V, A, 0.5, gravity))
    assert largest_step(rig.commands) < 0.3
    assert rig.run(0.2) == approx(two_link_efforts(Q, payload=0.5, gravity=gravity))


def stale(rig):
    rig.run(0.11)


def disabled(rig):
    rig.cycle.is_enabled = False
    rig.run(STEP, *moving(rig))
    return lambda: setattr(rig.cycle, "is_enabled", True)


def overflow(rig):
    rig.run(STEP, lambda: rig.state(Q, (1e200, 0)))
    assert rig.outputs is None


def overflow_in_pd(rig):
    rig.run(0.01, lambda: rig.state(Q, V), lambda: rig.reference((1e308, 0)))
    return lambda: rig.reference(Q)


def exception(rig):
    evaluate, rig.cycle.program.evaluate = rig.cycle.program.evaluate, lambda: 1 / 0
    rig.run(STEP, *moving(rig))
    return lambda: setattr(rig.cycle.program, "evaluate", evaluate)


def degrees(rig):
    rig.run(0.05, lambda: rig.state(np.degrees(Q).tolist(), V))


def two_publishers(rig):
    rig.publishers = 2
    for _ in range(5):
        rig.run(STEP, lambda: rig.state([0, 0]))
        rig.run(0.1, *moving(rig))


@pytest.mark.parametrize("fallback", ["gravity", "zero"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (stale, "stale"),
        (disabled, "disabled"),
        (overflow, "not finite"),
        (overflow_in_pd, "not finite"),
        (exception, "ZeroDivisionError"),
        (degrees, "shoulder, elbow is far outside"),
        (two_publishers, "disagree about shoulder, elbow"),
    ],
)
def test_each_fault_ends_in_the_fallback_and_recovery_blends(fault, words, fallback):
    rig = commanding(fallback=fallback, kp=1000)
    assert rig.run(0.3, *moving(rig)) == approx(FULL)
    before = len(rig.commands)
    mend = fault(rig)
    held = GRAVITY * (fallback == "gravity")
    assert rig.commands[-1] == approx(held)
    assert words in rig.findings()
    if fault is not stale:
        assert all(command in (approx(held), approx(FULL)) for command in rig.commands[before:])
    del rig.commands[:-1]
    if mend:
        mend()
    assert rig.run(2, *moving(rig)) == approx(FULL)
    assert largest_step(rig.commands) < 0.25
    assert rig.findings() == "running"


def test_recovery_in_another_pose_does_not_jump():
    rig = commanding("gravity")
    rig.run(0.1, lambda: rig.state(Q))
    rig.run(0.2)
    assert rig.run(0.3, lambda: rig.state([2, 1])) == approx(two_link_efforts([2, 1]))
    assert largest_step(rig.commands) < 0.3


def test_a_new_listener_does_not_start_from_the_command_for_an_old_pose():
    rig = commanding()
    rig.run(0.3, *moving(rig))
    rig.cycle.may_send = False
    rig.commands.clear()
    assert rig.run(0.2, lambda: rig.state([2, 1])) is None
    rig.cycle.may_send = True
    assert rig.run(STEP, lambda: rig.state([2, 1])) == approx(two_link_efforts([2, 1]))


def test_while_disabled_gravity_follows_the_arm():
    rig = commanding()
    rig.cycle.is_enabled = False
    assert rig.run(STEP, lambda: rig.state([1, 1], V)) == approx(two_link_efforts([1, 1]))


def test_nothing_is_sent_where_no_state_was_ever_good():
    rig = commanding()
    degrees(rig)
    assert rig.run(0.3) is None


def test_fast_motion_beside_a_second_publisher_is_no_dispute():
    rig = commanding("gravity")
    rig.publishers = 2
    for time in np.arange(0, 2, 1 / 30):
        q = [np.sin(6 * time), 0]
        rig.state(q, [6 * np.cos(6 * time), 0])
        rig.step(1 / 30)
        assert rig.commands[-1] == approx(two_link_efforts(q))


NUMBER = st.one_of(st.floats(-3, 3), st.floats(-3, 3), st.floats())
PAIR = st.one_of(st.tuples(NUMBER, NUMBER), st.lists(NUMBER, max_size=3))
SANE = st.tuples(st.floats(-3, 3), st.floats(-3, 3))
EVENTS = st.one_of(
    st.tuples(st.just("state"), SANE, SANE, st.none(), st.floats(0, 1e9)),
    st.tuples(st.just("state"), PAIR, PAIR, st.sampled_from([None, ["wrist"], ["finger", "x"]])),
    st.tuples(st.just("reference"), PAIR, PAIR, PAIR, st.none(), st.none() | NUMBER),
    st.tuples(st.just("acceleration"), PAIR),
    st.tuples(st.just("wrench"), st.sampled_from(["base_link", "hand"]), st.tuples(*[NUMBER] * 6)),
    st.tuples(st.just("enable"), st.booleans()),
    st.tuples(st.just("payload"), st.floats(0, 1e12)),
)


@settings(max_examples=150)
@given(
    st.booleans(),
    st.sampled_from([None, 50]),
    st.lists(
        st.tuples(EVENTS, st.sampled_from([0, 1e-9, STEP, STEP, 0.04, 0.2, 1e6, -1])),
        min_size=10,
        max_size=40,
    ),
)
def test_whatever_happens_the_command_is_finite_and_within_limits(
    write, backend, adds, rate, events
):
    path = write("a.yaml", GRIPPER)
    parameters = {
        "kp": 300,
        "kd": 5,
        "scale": [-2, 1],
        "max_rate": rate,
        "driver_adds_gravity": adds,
    }
    rig = Rig(
        path,
        backend,
        command__mode="inverse_dynamics",
        **{f"command__{k}": x for k, x in parameters.items()},
    )
    rig.publishers, cycle = 2, rig.cycle
    actions = {
        "state": rig.state,
        "reference": rig.reference,
        "acceleration": lambda values: cycle.inputs.set_acceleration(values, rig.now),
        "wrench": lambda link, values: cycle.inputs.set_wrench(link, values, rig.now),
        "enable": lambda value: setattr(cycle, "is_enabled", value),
        "payload": lambda mass: cycle.change_loads(
            make_settings(path, payload__mass=mass).loads, rig.now
        ),
    }
    rig.run(STEP, lambda: rig.state([0, 0]))
    for (kind, *arguments), duration in events:
        with suppress(ValueError):
            actions[kind](*arguments)
        outputs = rig.step(duration)
        assert outputs is None or np.isfinite(np.concatenate(list(outputs.values()))).all()
    assert np.shape(rig.commands) == (len(events) + 1, 2)
    assert (np.abs(rig.commands) <= [100, 20]).all()

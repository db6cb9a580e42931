"""Against equations worked by hand."""

import numpy as np
import pytest
from support.models import GRIPPER, SCARA, TWO_LINK, UR5E, two_link_efforts

from skelarm_ros import load_robot

STATES = np.random.default_rng(1).uniform(-2, 2, (3, 40, 2))
PENDULUM = """
gravity: [0, -9.81, 0]
joints: {hinge: {axis: [0, 0, 1], armature: 0.07}}
links: {hinge_link: {mass: 2, com: [0.5, 0, 0], inertia: [0.1, 0.2, 0.3]}}
"""


def close(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)


def test_the_fixed_point(backend):
    tau = load_robot(TWO_LINK, backend).inverse_dynamics([0.4, -0.7], [0.8, 0.3], [0.6, -0.4])
    assert tau == pytest.approx([18.555784, 3.819383], abs=5e-7)


def test_pendulum(backend, write):
    q, v, a = STATES[..., :1]
    robot = load_robot(write("arm.yaml", PENDULUM), backend)
    close(robot.inverse_dynamics(q, v, a), (0.3 + 2 * 0.25 + 0.07) * a + 9.81 * np.cos(q))
    close(robot.mass_matrix(q[0]), [[0.87]])


def test_two_link_arm_in_a_batch_and_state_by_state(backend):
    robot = load_robot(TWO_LINK, backend)
    expected = two_link_efforts(*STATES.transpose(0, 2, 1)).T
    close(robot.inverse_dynamics(*STATES), expected)
    close([robot.inverse_dynamics(*state) for state in STATES.swapaxes(0, 1)], expected)


def test_revolute_prismatic_arm(backend, write):
    model = """
    gravity: [0, -9.81, 0]
    joints: {turn: {axis: [0, 0, 1]}, slide: {type: prismatic, axis: [1, 0, 0]}}
    links:
      turn_link: {mass: 3, com: [0.2, 0, 0], inertia: [0.1, 0.1, 0.1]}
      slide_link: {mass: 2, inertia: [0.05, 0.05, 0.05]}
    """
    (angle, r), (omega, rate), (alpha, push) = STATES.transpose(0, 2, 1)
    torque = (0.15 + 3 * 0.04 + 2 * r**2) * alpha + 4 * r * rate * omega
    torque += (0.6 + 2 * r) * 9.81 * np.cos(angle)
    force = 2 * (push - r * omega**2 + 9.81 * np.sin(angle))
    robot = load_robot(write("arm.yaml", model), backend)
    close(robot.inverse_dynamics(*STATES), np.column_stack([torque, force]))


def test_both_sweeps_of_a_pendulum(backend, write):
    robot = load_robot(write("arm.yaml", PENDULUM), backend)
    motion = robot.link_motion([0.3], [2], [5])
    close(motion.angular_velocity, [[0, 0, 0], [0, 0, 2]])
    close(motion.angular_acceleration, [[0, 0, 0], [0, 0, 5]])
    close(motion.com_acceleration, [[0, 0, 0], [-0.5 * 4, 0.5 * 5, 0]])
    force = 2 * (np.array([-2, 2.5]) + 9.81 * np.array([np.sin(0.3), np.cos(0.3)]))
    close(robot.joint_wrenches([0.3], [2], [5]), [[*force, 0, 0, 0, 1.5 + 0.5 * force[1]]])
    heavier = robot.with_payload(2, [1.5, 0, 0])
    close(heavier.link_motion([0.3], [2], [5]).com_acceleration[1], [-4, 5, 0])


def test_a_hand_under_the_tool_takes_load_off_the_joints(backend):
    robot, still, lift = load_robot(TWO_LINK, backend), [0, 0], {"tool": [0, 10, 0, 0, 0, 0]}
    close(robot.inverse_dynamics(still, still, still, lift), two_link_efforts(still) - [18, 8])
    close(robot.joint_wrenches(still, still, still, lift)[:, 1], [2 * 9.81 - 10, 9.81 - 10])


def test_payload_and_gravity_make_new_robots(backend):
    robot, (q, v, a) = load_robot(TWO_LINK, backend), STATES[:, 0]
    changed = robot.with_payload(5, [1, 2, 3]).with_payload(2).with_gravity([0, -1.62, 0])
    close(changed.inverse_dynamics(q, v, a), two_link_efforts(q, v, a, payload=2, gravity=1.62))
    close(robot.inverse_dynamics(q, v, a), two_link_efforts(q, v, a))


def test_friction_is_exact_at_speed_and_smooth_through_zero(backend, write):
    robot = load_robot(write("arm.yaml", GRIPPER), backend)
    close(robot.friction_torques([[2, 1, 1], [-0.1, 0, 0], [0, 0, 0]])[:, 0], [2, -1.05, 0])
    speeds = np.linspace(-0.05, 0.05, 1001)[:, None] * [1, 0, 0]
    steps = np.diff(robot.friction_torques(speeds)[:, 0])
    assert 0 < steps.min() < steps.max() < 0.01


def test_the_scara_lifts_its_quill_and_tool(backend):
    close(load_robot(SCARA, backend).gravity_torques([1, 2, 0.1, 3]), [0, 0, -1.5 * 9.81, 0])


def test_the_ur5e_reaches_where_its_dimensions_say(backend):
    pose = load_robot(UR5E, backend).pose(np.zeros(6))
    close(pose[:3, 3], [-0.425 - 0.3922, -0.1333 - 0.0996, 0.1625 - 0.0997])


@pytest.mark.parametrize("form", ["dh", "mdh"])
@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
def test_dh_forms_give_the_textbook_matrices(backend, write, form, kind):
    row = f"{{type: {kind}, {form}: {{a: 0.3, alpha: 40 deg, d: 0.2, theta: 0.5}}}}"
    robot = load_robot(write("arm.yaml", f"joints: {{j: {row}}}"), backend)
    theta, d = (0.5, 0.9) if kind == "prismatic" else (1.2, 0.2)
    c, s, ca, sa = np.cos(theta), np.sin(theta), np.cos(np.radians(40)), np.sin(np.radians(40))
    expected = {
        "dh": [[c, -s * ca, s * sa, 0.3 * c], [s, c * ca, -c * sa, 0.3 * s], [0, sa, ca, d]],
        "mdh": [[c, -s, 0, 0.3], [s * ca, c * ca, -sa, -sa * d], [s * sa, c * sa, ca, ca * d]],
    }
    close(robot.pose([0.7])[:3], expected[form])


def test_a_joint_wrench_is_in_the_childs_dh_frame(backend, write):
    model = "{gravity: [0, -10, 0], joints: {j: {dh: {a: 1}}}, links: {j_link: {mass: 2}}}"
    robot = load_robot(write("arm.yaml", model), backend)
    close(robot.joint_wrenches([0], [0], [0]), [[0, 20, 0, 0, 0, 0]])
    close(robot.gravity_torques([0]), [20])


def test_a_mimic_folds_its_armature_and_friction_into_its_leader(backend, write):
    model = """
    joints:
      lead: {axis: [0, 0, 1], armature: 1}
      follow:
        axis: [0, 0, 1]
        armature: 0.5
        friction: {viscous: 0.1, coulomb: 2}
        mimic: {joint: lead, multiplier: -3}
    """
    robot = load_robot(write("arm.yaml", model), backend)
    close(robot.mass_matrix([0]), [[1 + 9 * 0.5]])
    close(robot.inverse_dynamics([0], [0], [2]), [11])
    close(robot.friction_torques([1]), [9 * 0.1 + 3 * 2])

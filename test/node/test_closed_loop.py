"""The node in a loop with Pinocchio's forward dynamics, behind a controller that latches."""

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.models import example_robots
from support.ros import joint_state, wait_for
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

reference = pytest.importorskip("support.reference", reason="Pinocchio is not installed")
pytestmark = pytest.mark.skipif(not example_robots(), reason="example-robot-data is not installed")

NAMES = [f"joint{index}" for index in range(1, 8)]
POSE = np.array([0.3, 0.5, -0.2, 1.2, 0.4, 0.8, 0.1])
STEP, ARMATURE = 0.002, 0.1


class Plant:
    """An xArm7. It takes one step per answered state, so a busy machine changes nothing."""

    def __init__(self, peer, write, adds_gravity=False, motion=None, **parameters):
        urdf = example_robots() / "xarm_description/urdf/xarm7.urdf"
        self.physics = reference.Reference(urdf, NAMES)
        self.peer, self.adds_gravity, self.motion = peer, adds_gravity, motion
        self.q, self.v, self.time = POSE.copy(), np.zeros(7), 0.0
        self.command, self.is_braked, self.errors = None, True, []
        node = peer.add_node("controller", joints=NAMES)
        self.states = node.create_publisher(JointState, "joint_states", 10)
        self.references = node.create_publisher(JointTrajectory, "dynamics/reference", 10)
        node.create_subscription(Float64MultiArray, "controller/commands", self.latch, 1)
        self.ticks_waited = 0
        node.create_timer(STEP, self.tick)
        rotors = ", ".join(f"{name}: {{armature: {ARMATURE}}}" for name in NAMES)
        peer.start(
            "-r",
            "~/command:=controller/commands",
            model=write("arm.yaml", f"{{extends: {urdf}, joints: {{{rotors}}}}}"),
            trigger="joint_states",
            state_timeout=1,
            input_timeout=1,
            command__driver_adds_gravity=adds_gravity,
            **parameters,
        )

    def latch(self, message):
        self.command, self.ticks_waited = np.array(message.data), -1

    def tick(self):
        self.ticks_waited += 1
        if self.ticks_waited % 25:
            return
        if not self.ticks_waited:
            self.advance()
        if self.motion:
            q, v, a = (x.tolist() for x in self.motion(0 if self.is_braked else self.time))
            point = JointTrajectoryPoint(positions=q, velocities=v, accelerations=a)
            self.references.publish(JointTrajectory(joint_names=NAMES, points=[point]))
            self.errors.append(self.q - q)
        self.states.publish(joint_state(NAMES, self.q, self.v))

    def advance(self):
        self.time += STEP
        if self.is_braked:
            self.v = np.zeros(7)
            return
        tau = self.command + self.adds_gravity * self.physics.gravity_torques(self.q)
        inertia = self.physics.mass_matrix(self.q) + ARMATURE * np.eye(7)
        bias = self.physics.inverse_dynamics(self.q, self.v, np.zeros(7))
        self.v = self.v + STEP * np.linalg.solve(inertia, tau - bias)
        self.q = self.q + STEP * self.v

    def run(self, duration, braked=False):
        """Returns how far the arm went."""
        start, self.time, self.errors, self.is_braked = self.q, 0.0, [], braked
        wait_for(lambda: self.time >= duration, "the simulation", timeout=90)
        self.is_braked = True
        return np.abs(self.q - start).max()


@pytest.mark.parametrize("adds_gravity", [False, True])
def test_a_released_arm_floats_and_again_with_a_payload(peer, write, adds_gravity):
    plant = Plant(peer, write, adds_gravity, command__mode="gravity", command__kd=0.5)
    plant.run(0.1, braked=True)
    assert plant.run(5) < 1e-3
    plant.physics.add_mass("link_eef", 2.0, [0, 0.02, 0.1])
    if not adds_gravity:
        assert plant.run(0.1) > 0.01
    assert peer.set_parameters({"payload.mass": 2, "payload.com": [0.0, 0.02, 0.1]}).successful
    plant.run(0.4, braked=True)
    assert plant.run(5) < 1e-3


def test_computed_torque_against_pd_alone_with_two_arms_side_by_side(make_peer, write):
    def motion(time):
        omega = np.linspace(2, 4, 7)
        s, c = np.sin(omega * time), np.cos(omega * time)
        return POSE + 0.3 * (1 - c), 0.3 * omega * s, 0.3 * omega**2 * c

    # PD alone is gravity mode for a driver that is said to add gravity. This one does add it,
    # which leaves PD only the motion to fight and makes the comparison harder.
    plants = [
        Plant(make_peer(), write, adds, motion, command__mode=mode, command__kp=60, command__kd=6)
        for mode, adds in (("gravity", True), ("inverse_dynamics", False))
    ]
    errors = []
    for plant in plants:
        plant.run(0.4, braked=True)
        plant.run(2)
        errors.append(np.sqrt(np.mean(np.square(plant.errors[10:990]))))
    assert errors[1] < errors[0] / 10

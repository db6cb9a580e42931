import numpy as np
import pytest
from support.models import pendulum_urdf

from skelarm_ros import ModelError, load_robot
from skelarm_ros.readers import load_model

CLEAN = pendulum_urdf()
EXTRAS = """
<ros2_control name="x"><joint name="hinge"><command_interface name="effort"/></joint></ros2_control>
<transmission><joint name="hinge"/></transmission>
<gazebo><link name="rod"/><sensor:camera/></gazebo>
<material name="red"><texture/></material>
"""


def attached(name, kind, parent, joint="", mass=1, com="0 0 0"):
    return f"""<link name="{name}"><inertial><origin xyz="{com}"/><mass value="{mass}"/></inertial>
    </link><joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>
    {joint}</joint>"""


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "\n  " + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("?>", ' encoding="ISO-8859-1"?>').replace("rod", "tôle").encode("latin-1"),
        CLEAN.replace("0 0.5 0", " 0e0\t.5\n+0 ").replace('"2"', '" 2. "'),
        CLEAN.replace("inertial", "Inertial").replace("xyz", "XYZ").replace("revolute", "Revolute"),
        CLEAN.replace("<robot", '<!DOCTYPE robot [<!ENTITY m "2">]><robot').replace(
            'value="2"', 'value="&m;"'
        ),
        pendulum_urdf(joint='<axis xyz="7 0 0"/><dynamics damping="5" friction="5"/>'),
        pendulum_urdf(extra=EXTRAS + "<!-- <link name='rod'/> -->"),
        pendulum_urdf(extra=attached("marker", "fixed", "rod", '<axis xyz="0 0 0"/>', mass=0)),
        pendulum_urdf(extra=attached("pedestal", "fixed", "base", mass=50)),
    ],
    ids=lambda _: "",
)
def test_forms_of_one_pendulum(write, content):
    robot = load_robot(write("ARM.URDF", content), "numpy")
    assert robot.joint_names == ("hinge",)
    assert robot.tip is not None
    assert robot.inverse_dynamics([0.3], [1], [2]) == pytest.approx([9.81 * np.cos(0.3) + 1])
    assert robot.friction_torques([1]) == [0]


def test_a_rotated_inertial(write):
    inertial = """<origin rpy="0 0 1.5707963267948966"/><mass value="1"/>
    <inertia ixx="0.2" iyy="0.3" izz="0.4" ixy="0" ixz="0" iyz="0"/>"""
    robot = load_robot(write("arm.urdf", pendulum_urdf(inertial=inertial)))
    assert robot.mass_matrix([0])[0] == pytest.approx([0.3])


def test_mass_beyond_the_tip_and_on_side_branches_under_a_ceiling_mount(write):
    extra = attached("tool", "fixed", "rod", '<origin xyz="0 1 0"/>')
    extra += attached("cable", "fixed", "rod", com="0 0.25 0", mass=4)
    extra += """<link name="world"/><joint name="mount" type="fixed"><parent link="world"/>
    <child link="base"/><origin rpy="0 3.141592653589793 0"/></joint>"""
    robot = load_robot(write("arm.urdf", pendulum_urdf(extra=extra)), tip="rod")
    assert robot.root == "world"
    assert robot.gravity_torques([0]) == pytest.approx([-3 * 9.81])


def test_a_chain_of_mimics(write):
    slide = '<axis xyz="0 0 1"/><mimic joint="{}" multiplier="{}" offset="{}"/>'.format
    extra = attached("second", "prismatic", "base", slide("first", 3, 0.1))
    extra += attached("first", "prismatic", "base", slide("hinge", -2, 0.5))
    robot = load_robot(write("arm.urdf", pendulum_urdf(extra=extra)))
    assert robot.joint_names == ("hinge",)
    assert robot.pose([1], "second")[2, 3] == pytest.approx(3 * (-2 + 0.5) + 0.1)
    assert robot.gravity_torques([0]) == pytest.approx([9.81 * (1 - 2 - 6)])


@pytest.mark.parametrize(
    "limit",
    ['lower="0" upper="0" effort="0" velocity="0"', 'effort="-1"', 'lower="-inf" effort="inf"'],
)
def test_limits_that_mean_unknown(write, limit):
    limits = load_model(write("arm.urdf", pendulum_urdf(f"<limit {limit}/>"))).joints[0].limits
    assert list(vars(limits).values()) == [-np.inf, np.inf, np.inf, np.inf]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pendulum_urdf(kind="floating"), "joints.hinge.type: 'floating' joints are not supported"),
        (pendulum_urdf(kind="planar"), "joints.hinge.type: 'planar'"),
        (pendulum_urdf('<orgin xyz="1 0 0"/>'), "did you mean <origin>"),
        (pendulum_urdf('<origin xzy="1 0 0"/>'), "xzy: unknown key"),
        (pendulum_urdf('<origin xyz="1 0 0"/><origin xyz="2 0 0"/>'), "more than one <origin>"),
        (pendulum_urdf('<origin xyz="0,5 0 0"/>'), "write decimals with a point"),
        (pendulum_urdf('<origin xyz="${x} 0 0"/>'), "is not a number"),
        (pendulum_urdf('<axis xyz="0 0 0"/>'), "has no direction"),
        (pendulum_urdf(inertial="<origin/>"), "links.rod.mass: is missing"),
        (pendulum_urdf(extra='<xacro:include filename="x"/>'), "holds the macro"),
        (pendulum_urdf(extra='<link name="rod"/>'), "links.rod: duplicate name"),
        (pendulum_urdf(extra='<link name="loose"/>'), "links.loose: no joint connects"),
        (CLEAN.replace("inertial", "intertial"), "did you mean <inertial>"),
        (CLEAN.replace('child link="rod"', 'child link="road"'), "no <link> is named 'road'"),
        (CLEAN[:-12], "not valid XML"),
        ("<sdf/>", "not a URDF"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_a_mistake_is_named(write, content, words):
    with pytest.raises(ModelError, match=f"arm.urdf: .*{words}"):
        load_robot(write("arm.urdf", content))

import pytest
from support.models import GRIPPER, pendulum_urdf
from support.rig import make_settings

COMMAND = {"command__mode": "gravity", "command__driver_adds_gravity": False}


def test_defaults_and_whole_numbers(write):
    settings = make_settings(
        write("a.yaml", GRIPPER),
        rate=1000,
        command__kp=[1, 2],
        command__kd=3,
        gravity="[0, 0, -1.5]",
    )
    assert settings.joints == ("shoulder", "wrist")
    assert (settings.timing.rate, settings.kp, settings.kd) == (1000, [1, 2], [3, 3])
    assert settings.max_effort == [50, 20]
    assert settings.loads.gravity.tolist() == [0, 0, -1.5]


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"rat": 5}, "unknown parameter 'rat'; did you mean 'rate'"),
        ({"rate": 0}, "rate must be from"),
        ({"rate": float("nan")}, "rate must be finite"),
        ({"rate": "fast"}, "rate must hold numbers"),
        ({"rate": True}, "rate must hold numbers"),
        ({"state_timeout": -1}, "state_timeout must be from"),
        ({"trigger": "state"}, "valid: timer, joint_states"),
        ({"tip": "hand"}, "no frame 'hand'"),
        ({"tip": "base_link"}, "no joint moves 'base_link'"),
        ({"joints": ["elbw"]}, "did you mean 'elbow'"),
        ({"joints": ["elbow", "elbow"]}, "named twice"),
        ({"joints": "elbow"}, "list of texts"),
        ({"gravity": [0, 1]}, "gravity must be 3 numbers"),
        ({"payload__mass": -1}, "must not be negative"),
        ({"command__mode": False}, "command.mode must be text"),
        ({"command__mode": "gravity"}, "driver_adds_gravity must be stated"),
        (COMMAND | {"command__driver_adds_gravity": "false"}, "must be true or false"),
        (COMMAND | {"command__kp": [1, 2, 3]}, "command.kp must be"),
        (COMMAND | {"command__kd": -1}, "zero or more"),
        (COMMAND | {"command__max_effort": 0}, "above zero"),
        (COMMAND | {"command__scale": [1, 0]}, "non-zero"),
    ],
)
def test_a_bad_parameter_is_named(parameters, words):
    with pytest.raises(ValueError, match=words):
        make_settings(**parameters)


def test_a_command_needs_an_effort_limit_for_every_joint(write):
    path = write("a.urdf", pendulum_urdf('<limit effort="0"/>'))
    with pytest.raises(ValueError, match=r"command\.max_effort is needed.*hinge"):
        make_settings(path, **COMMAND)
    assert make_settings(path, **COMMAND, command__max_effort=5).max_effort == [5]


def test_a_model_without_moving_mass_is_refused(write):
    with pytest.raises(ValueError, match="no moving link has mass"):
        make_settings(write("a.urdf", pendulum_urdf(inertial='<mass value="0"/>')))

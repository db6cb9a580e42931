import numpy as np
import pytest

from skelarm_ros import load_robot
from skelarm_ros.inspection import suspects
from skelarm_ros.readers import load_model

pytest.importorskip("support.recordings", reason="needs pin and example-robot-data")
from support.recordings import CENTRE, COULOMB, URDF, VISCOUS, csv_text, efforts, motion, real_arm

TIME = np.arange(0, 60, 0.005)
Q, V, A = motion(TIME)
POSES = CENTRE + np.random.default_rng(9).uniform(-1.5, 1.5, (300, 7))


@pytest.fixture
def identify(cli, write, tmp_path):
    def run(fit, *options, time=TIME, **fields):
        recording = write("r.csv", csv_text(time, **fields))
        return cli("identify", URDF, recording, "--fit", fit, "-o", tmp_path / "fit.yaml", *options)

    return run


def gravity_error_falls(arm, fitted):
    truth = np.array([arm.gravity_torques(q) for q in POSES])
    before, after = (
        np.linalg.norm(load_robot(x).gravity_torques(POSES) - truth) for x in (URDF, fitted)
    )
    return before / after


@pytest.mark.parametrize("fit", ["payload,friction", "Payload"])
def test_an_unmodelled_gripper(identify, tmp_path, fit):
    arm, fitted = real_arm(gripper=0.9), tmp_path / "fit.yaml"
    outcome = identify(fit, position=Q, effort=efforts(arm, Q, V, A))
    model = load_model(fitted)
    assert model.payload.load.mass == pytest.approx(0.9, rel=0.01)
    assert model.payload.load.com == pytest.approx([0.01, -0.02, 0.07], abs=2e-3)
    assert gravity_error_falls(arm, fitted) > 200
    assert not [line for line in suspects(model) if line.startswith("payload")]
    friction = np.array([(j.friction.viscous, j.friction.coulomb) for j in model.coordinates]).T
    np.testing.assert_allclose(friction, np.array([VISCOUS, COULOMB]) * ("," in fit), atol=0.03)
    before, after = map(float, outcome.row("all"))
    assert after < (0.25 if "," in fit else before)
    assert len(fitted.read_text().splitlines()) < 25


@pytest.mark.parametrize(
    ("fit", "gripper"), [("links,friction", 0), ("payload,friction,links", 0.9)]
)
def test_links_whose_masses_are_all_off(identify, tmp_path, fit, gripper):
    arm, fitted = real_arm(gripper, mass_error=0.3), tmp_path / "fit.yaml"
    outcome = identify(fit, position=Q, effort=efforts(arm, Q, V, A))
    assert gravity_error_falls(arm, fitted) > 20
    model, given = load_model(fitted), load_model(URDF)
    assert not [line for line in suspects(model) if "not physical" in line]
    assert all(model.links[link].mass > 0 for link, part in given.links.items() if part.mass)
    # The first link turns about gravity, so nothing depends on its mass but a little inertia.
    assert model.links["link1"].mass == pytest.approx(given.links["link1"].mass, rel=0.02)
    assert "links.link1: all values" in outcome.out.partition("cannot determine")[2]


@pytest.mark.parametrize("rows_per_pose", [1, 200])
def test_still_poses_give_mass_and_centre_and_no_more(identify, tmp_path, rows_per_pose):
    q = np.repeat(POSES[: 15 if rows_per_pose > 1 else 300], rows_per_pose, axis=0)
    fields = {"position": q, "effort": efforts(real_arm(0.9), q, 0 * q, 0 * q)}
    if rows_per_pose == 1:
        fields["velocity"] = 0 * q
    outcome = identify("payload,friction", time=np.arange(len(q)) / rows_per_pose, **fields)
    model = load_model(tmp_path / "fit.yaml")
    assert model.payload.load.mass == pytest.approx(0.9, rel=0.01)
    assert model.payload.load.com == pytest.approx([0.01, -0.02, 0.07], abs=3e-3)
    assert not model.payload.load.inertia.any()
    assert "friction" not in (tmp_path / "fit.yaml").read_text()
    assert "payload: ixx, ixy, ixz, iyy, iyz, izz" in outcome.out
    assert "joints.joint1.friction: all values" in outcome.out


def test_a_motionless_arm_cannot_determine_anything(identify, tmp_path):
    q = POSES[0] + np.random.default_rng(0).normal(0, 1e-4, (2000, 7))
    effort = efforts(real_arm(0.9), q, 0 * q, 0 * q)
    outcome = identify("payload,friction,links", time=TIME[:2000], position=q, effort=effort)
    assert "cannot determine" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["r.csv"]


def test_a_fit_that_is_worse_on_the_held_out_part_is_not_written(identify, tmp_path):
    is_held_out = (TIME // 3 % 5 == 2)[:, None]
    effort = np.where(is_held_out, *(efforts(real_arm(m), Q, V, A, friction=0) for m in (0, 0.5)))
    assert "no better, or worse" in identify("payload", position=Q, effort=effort).err
    assert not (tmp_path / "fit.yaml").exists()


@pytest.mark.parametrize(
    ("words", "spoil"),
    [
        ("gravity is already removed", lambda x: x - efforts(real_arm(), Q, 0 * V, 0 * A, noise=0)),
        ("scale factor", lambda x: x / 10),
        ("reversed", lambda x: x * [1, -1, 1, 1, 1, 1, 1]),
    ],
)
def test_faulty_signals_are_not_turned_into_masses(identify, tmp_path, words, spoil):
    effort = spoil(efforts(real_arm(), Q, V, A))
    assert words in identify("links,friction", position=Q, effort=effort).err
    assert not (tmp_path / "fit.yaml").exists()


def test_an_existing_file_is_replaced_only_when_asked(identify, cli, write, tmp_path):
    fitted = write("fit.yaml", "mine")
    fields = {"time": TIME[:2000], "position": Q[:2000]}
    fields["effort"] = efforts(real_arm(), Q[:2000], V[:2000], A[:2000])
    assert "already exists" in identify("friction", **fields).err
    assert "did you mean 'friction'" in identify("fricton", **fields).err
    assert fitted.read_text() == "mine"
    assert identify("friction", "--force", **fields).status == 0
    text = fitted.read_text()
    again = cli("identify", fitted, tmp_path / "r.csv", "--fit", "links", "-o", fitted, "--force")
    assert ("is an input" in again.err, fitted.read_text()) == (True, text)

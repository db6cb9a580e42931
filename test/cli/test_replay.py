import csv
import re
import sys

import numpy as np
import pytest
from support.models import TWO_LINK, two_link_efforts

pytest.importorskip("support.recordings", reason="needs pin and example-robot-data")
from support.recordings import NAMES, URDF, csv_text, efforts, motion, real_arm, write_bag

TIME = np.arange(0, 20, 0.005)
Q, V, A = motion(TIME)
EXACT = efforts(real_arm(), Q, V, A, friction=0, noise=0)
CLEAN = csv_text(TIME, position=Q, effort=EXACT)
HEADER, *ROWS = CLEAN.splitlines()


def errors(outcome):
    assert outcome.status == 0, outcome.err
    return np.array([outcome.row(name)[:2] for name in NAMES], float)


def lines(*parts):
    return "\n".join(parts) + "\n"


def test_the_table_the_csv_and_the_plot(cli, write, tmp_path):
    output, plot = tmp_path / "out.csv", tmp_path / "out.png"
    outcome = cli("replay", URDF, write("r.csv", CLEAN), "--output", output, "--plot", plot)
    assert errors(outcome)[:, 0].max() < 0.003
    assert float(outcome.row("joint2")[2]) == pytest.approx(np.abs(EXACT[:, 1]).max(), abs=0.01)
    assert "The model matches" in outcome.out
    table = np.genfromtxt(output, delimiter=",", names=True, deletechars="")
    rows = np.searchsorted(TIME, table["time"] - 1e-6)
    assert len(rows) > 0.97 * len(TIME)
    np.testing.assert_allclose(table["joint2/measured"], EXACT[rows, 1], atol=1e-4)
    np.testing.assert_allclose(table["joint2/predicted"], EXACT[rows, 1], atol=0.05)
    assert plot.read_bytes().startswith(b"\x89PNG")


SPREADSHEETS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lines(
        *('"' + row.replace(",", '","').replace(".", ",") + '"' for row in (HEADER, *ROWS))
    ),
    "tabs, BOM and CRLF": "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "capitals and spaces": CLEAN.upper().replace(",", " , "),
    "title and empty rows": lines(
        'Run 3, the "left arm', "", ",,,", HEADER, "", *ROWS[:9], ",,,", " ", *ROWS[9:], ""
    ),
    "units": lines(HEADER.replace("time", "Time (s)").replace("effort", "effort [Nm]"), *ROWS),
    "a row of units": lines(HEADER, "s" + ",rad" * 7 + ",[Nm]" * 6 + ",-", *ROWS),
    "more columns": lines(f"note,{HEADER},", *(f"a b,{row}," for row in ROWS)),
    "PlotJuggler": lines(HEADER.replace("time", "__time").replace(",", ",/joint_states/"), *ROWS),
    "newest first": lines(HEADER, *ROWS[::-1]),
    "shuffled, with repeats": lines(
        HEADER, *np.random.default_rng(0).permutation(ROWS + ROWS[::7])
    ),
    "header repeated": lines(HEADER, *ROWS[:99], HEADER, *ROWS[99:]),
}


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_a_csv_as_people_save_it_reads_as_a_clean_one(cli, write, form):
    clean = cli("replay", URDF, write("clean.csv", CLEAN))
    assert cli("replay", URDF, write("SAVED.CSV", SPREADSHEETS[form])) == clean


def test_small_blocks_give_the_same_result(cli, write, monkeypatch):
    path = write("r.csv", CLEAN)
    whole = cli("replay", URDF, path)
    monkeypatch.setattr("skelarm_ros.recordings.csv_file.BLOCK_ROWS", 130)
    assert cli("replay", URDF, path) == whole


def test_uneven_stamps_gaps_wrapped_angles_a_reset_clock_and_zero_velocities(cli, write):
    random = np.random.default_rng(0)
    time = TIME + random.uniform(-0.002, 0.002, len(TIME))
    time = time[(random.random(len(time)) > 0.05) & (np.abs(time - 7) > 0.6)]
    q, v, a = motion(time)
    effort = efforts(real_arm(), q, v, a, friction=0, noise=0)
    text = csv_text(time % 12 + 1.7e9, position=q % (2 * np.pi), velocity=0 * v, effort=effort)
    outcome = cli("replay", URDF, write("r.csv", text))
    assert errors(outcome)[:, 0].max() < 0.03
    assert errors(outcome)[:, 1].max() < 0.4
    assert "the clock steps back" in outcome.out


def test_recorded_derivatives_are_used_as_they_are(cli, write):
    text = csv_text(TIME, position=Q, velocity=V, acceleration=A, effort=EXACT)
    outcome = cli("replay", URDF, write("r.csv", text))
    assert errors(outcome).max() == 0
    assert outcome.out.startswith(f"{len(TIME)} samples")


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_with_partial_and_reordered_messages(cli, write, tmp_path, storage):
    pytest.importorskip("rosbags")

    def messages():
        for row in np.arange(len(TIME)) ^ 1:
            for part in (slice(6, 2, -1), slice(3)):
                yield "/joint_states", 1 + TIME[row], NAMES[part], Q[row, part], EXACT[row, part]
            if not row % 50:
                yield "/joint_states", 1 + TIME[row], ["gripper"], [0.0], []
                yield "/dynamics/joint_efforts", 1 + TIME[row], NAMES, Q[row], 0 * Q[row]

    bag = write_bag(tmp_path / "bag", storage, messages())
    expected = errors(cli("replay", URDF, write("r.csv", CLEAN)))
    (file,) = (path for path in bag.iterdir() if path.name != "metadata.yaml")
    for path in (bag, file):
        np.testing.assert_allclose(errors(cli("replay", URDF, path)), expected, atol=1.1e-3)
    assert "did you mean '/joint_states'" in cli("replay", URDF, bag, "--topic", "/joint_state").err
    file.write_bytes(file.read_bytes()[:5000])
    assert "not a readable rosbag2" in cli("replay", URDF, bag).err


def scaled(joint, factor):
    return np.where(np.arange(7) == joint, factor, 1)


NOISY = efforts(real_arm(), Q, V, A, friction=0)
WEIGHT = efforts(real_arm(), Q, 0 * V, 0 * A, noise=0)
CAUSES = {
    "nothing": (Q, NOISY, []),
    "sign": (Q, NOISY * scaled(1, -1), ["joint2: reversed sign"]),
    "axis": (Q * scaled(2, -1), NOISY * scaled(2, -1), ["joint3: reversed joint"]),
    "scale": (Q, NOISY * scaled(3, 0.25), ["joint4: scale factor 0.25"]),
    "gravity": (
        Q,
        NOISY - WEIGHT,
        [f"joint{k}: gravity is already removed" for k in (2, 3, 4, 5, 6)],
    ),
    "payload": (
        Q,
        efforts(real_arm(0.9), Q, V, A, friction=0),
        ["tip: unmodelled payload of about 0.9 kg"],
    ),
    "friction": (Q, efforts(real_arm(), Q, V, A), [f"{name}: friction" for name in NAMES]),
    "one pose": (0 * Q + Q[0], 1.5 * WEIGHT[0] + 0 * Q, ["cannot determine a cause"]),
    "sign and payload": (
        Q,
        efforts(real_arm(0.9), Q, V, A, friction=0) * scaled(3, -1),
        ["joint4: reversed sign", "tip: unmodelled payload"],
    ),
}


@pytest.mark.parametrize("fault", CAUSES)
def test_the_cause_is_named_and_no_other(cli, write, fault):
    q, effort, expected = CAUSES[fault]
    out = cli("replay", URDF, write("r.csv", csv_text(TIME, position=q, effort=effort))).out
    found = out.partition("Likely causes:\n")[2].splitlines()
    assert len(found) == len(expected), out
    assert all(words in line for words, line in zip(expected, found, strict=True)), out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no header"),
        (lines(HEADER), "no stretch"),
        (CLEAN.replace("time", "when"), "no header with a `time` column"),
        (CLEAN.replace("joint", "axis"), "no column is `<joint>/position`"),
        (CLEAN.replace("joint3/position", "x"), "no position for joint3"),
        (CLEAN.replace("effort", "current"), "an effort for none of"),
        (CLEAN.replace("joint2/effort", "joint1/effort"), "is there twice"),
        (CLEAN.replace("position", "position (deg)"), "not in seconds, radians"),
        (lines(HEADER, "ms" + ",rad" * 7, *ROWS), "'time [ms]' is not in seconds"),
        (CLEAN.replace(".", ","), "line 2 has more cells"),
        (lines(HEADER, *ROWS[:900], "x" + ROWS[900]), "line 902, column 'time': 'x4.5"),
        (csv_text(TIME, position=np.degrees(Q), effort=EXACT), "not degrees"),
        (csv_text(1000 * TIME, position=Q, effort=EXACT), "Is the time in seconds"),
        (csv_text(1000 * TIME, position=Q, velocity=V, effort=EXACT), "Is the time in seconds"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_recording_is_named_and_nothing_is_written(cli, write, tmp_path, text, words):
    output = write("out.csv", "earlier")
    outcome = cli("replay", URDF, write("r.csv", text), "--output", output)
    assert re.search(f"r.csv: .*{re.escape(words)}", outcome.err), outcome
    assert (output.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)


def test_a_name_stays_text_in_the_csv_and_the_plot(cli, write, tmp_path):
    name = "=cmd(1,$\\x$)"
    model = write("a.yaml", TWO_LINK.read_text().replace("elbow", f"'{name}'"))
    header = f'time,shoulder/position,"{name}/position",shoulder/effort,"{name}/effort"'
    row = ",0,0,{},{}".format(*two_link_efforts([0, 0]))
    recording = write("r.csv", lines(header, *(f"{time}{row}" for time in TIME[:400])))
    output = tmp_path / "out.csv"
    assert cli("replay", model, recording, "-o", output, "--plot", tmp_path / "a.png").status == 0
    assert next(csv.reader(output.read_text().splitlines()))[4] == f"'{name}/measured"
    assert "is an input" in cli("replay", model, recording, "-o", recording).err


def test_a_missing_library_is_named_with_its_install_command(cli, write, monkeypatch):
    monkeypatch.delitem(sys.modules, "skelarm_ros.recordings.csv_file", raising=False)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert "pip install pandas" in cli("replay", URDF, write("r.csv", CLEAN)).err

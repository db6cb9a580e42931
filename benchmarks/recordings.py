"""`replay` of an hour at 1 kHz and `identify` on a minute, as whole commands."""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np
from support.recordings import NAMES, URDF, csv_text, efforts, motion, real_arm, write_bag

from benchmarks.measure import run_process, table
from skelarm_ros import load_robot

READ_CSV = "import sys, pandas; [len(x) for x in pandas.read_csv(sys.argv[1], chunksize=100_000)]"
READ_BAG = """
import sys
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
decode = get_typestore(Stores.LATEST).deserialize_cdr
with Reader(sys.argv[1]) as reader:
    for connection, _, data in reader.messages():
        decode(data, connection.msgtype)
"""


def _minutes_of_an_hour():
    robot, random = load_robot(URDF).with_payload(0.9), np.random.default_rng(0)
    for minute in range(60):
        time = 1 + 60 * minute + np.arange(60_000) / 1000
        q, v, a = motion(time)
        yield time, q, robot.inverse_dynamics(q, v, a) + random.normal(0, 0.2, q.shape)


def _record(folder):
    with (folder / "hour.csv").open("w") as file:
        for time, q, effort in _minutes_of_an_hour():
            file.write(csv_text(time, header=not file.tell(), position=q, effort=effort))
    rows = (row for minute in _minutes_of_an_hour() for row in zip(*minute, strict=True))
    write_bag(folder / "hour", "MCAP", (("/joint_states", t, NAMES, *rest) for t, *rest in rows))
    time = np.arange(0, 60, 0.005)
    q, v, a = motion(time)
    effort = efforts(real_arm(0.9, 0.3), q, v, a)
    (folder / "minute.csv").write_text(csv_text(time, position=q, effort=effort))


def _rows(folder):
    def row(label, command, recording, *options, words, reading=None):
        ours = sys.executable, "-m", "skelarm_ros", command, URDF, folder / recording, *options
        output, seconds, memory = run_process(*ours)
        assert words in output, output
        if reading:
            reading = f"{run_process(sys.executable, '-c', reading, folder / recording)[1]:.1f} s"
        return [label, f"{seconds:.1f} s", reading or "", f"{memory:.0f} MB"]

    found = "payload of about 0.9 kg"
    yield row("replay, an hour of CSV", "replay", "hour.csv", words=found, reading=READ_CSV)
    outputs = "-o", folder / "out.csv", "--plot", folder / "out.png"
    yield row("the same, writing CSV and plot", "replay", "hour.csv", *outputs, words=found)
    yield row("replay, an hour of MCAP", "replay", "hour", words=found, reading=READ_BAG)
    for fit in ("payload,friction", "payload,friction,links"):
        options = "--fit", fit, "-o", folder / f"{fit}.yaml"
        yield row(f"identify {fit}, a minute", "identify", "minute.csv", *options, words="Wrote")


def run():
    with tempfile.TemporaryDirectory() as name:
        # In a process of its own, as a child's peak memory starts from its parent's.
        recorder = multiprocessing.get_context("spawn").Process(target=_record, args=[Path(name)])
        recorder.start()
        recorder.join()
        headings = ["xArm7", "time", "only reading it", "peak memory"]
        table("Recordings", headings, _rows(Path(name)))

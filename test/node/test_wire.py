"""Reading and patching in place, against rclpy's own serialiser."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skelarm_ros.ros.wire import Reader, Template

TEXT = st.text(st.characters(blacklist_categories=["Cs"], blacklist_characters="\0"), max_size=9)
STAMP = st.tuples(st.integers(-(2**31), 2**31 - 1), st.integers(0, 2**32 - 1))
SHAPE = st.tuples(TEXT, st.lists(TEXT, max_size=4), st.tuples(*[st.integers(0, 4)] * 3))
FIELDS = ("position", "velocity", "effort")


def build(shape, stamp, numbers):
    frame, names, lengths = shape
    numbers = iter(numbers)
    arrays = {
        field: [next(numbers) for _ in range(n)] for field, n in zip(FIELDS, lengths, strict=True)
    }
    message = JointState(name=names, **arrays)
    message.header.frame_id = frame
    message.header.stamp.sec, message.header.stamp.nanosec = stamp
    return message


def contents(message):
    header = message.header
    arrays = [getattr(message, field).tobytes() for field in FIELDS]
    return header.frame_id, list(message.name), (header.stamp.sec, header.stamp.nanosec), arrays


def recording_reader():
    seen, decoded = [], []

    def bind(message, fields):
        decoded.append(message)
        text = message.header.frame_id, list(message.name)
        return lambda values: seen.append(
            (
                *text,
                values[:2],
                [np.array(values[fields[field]], float).tobytes() for field in FIELDS],
            )
        )

    return Reader(JointState, bind), seen, decoded


NUMBERS = st.lists(st.floats(allow_nan=False) | st.just(float("nan")), min_size=12, max_size=12)


@given(
    st.lists(SHAPE, min_size=1, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), STAMP, NUMBERS), min_size=5),
)
def test_reading_a_stream_of_changing_shapes(shapes, draws):
    reader, seen, _ = recording_reader()
    messages = [build(shapes[which % len(shapes)], *rest) for which, *rest in draws]
    for message in messages:
        reader.read(serialize_message(message))
    assert seen == list(map(contents, messages))


@given(SHAPE, st.lists(st.tuples(STAMP, NUMBERS), min_size=2, max_size=3))
def test_filling_a_template(shape, draws):
    ends = np.cumsum([0, *shape[2]])
    sources = {field: slice(*ends[index : index + 2]) for index, field in enumerate(FIELDS)}
    template = Template(build(shape, (0, 0), [0.0] * 12), sources)
    for stamp, numbers in draws:
        data = template.fill(np.array(numbers).tobytes(), stamp)
        assert contents(deserialize_message(data, JointState)) == contents(
            build(shape, stamp, numbers)
        )


def test_messages_of_one_length_with_other_names_are_told_apart():
    reader, seen, decoded = recording_reader()
    for index in range(200):
        names = ["ab", "ba"] if index % 2 else ["ba", "ab"]
        reader.read(serialize_message(build(("", names, (2, 0, 0)), (index, 0), [index, 0.5])))
        assert seen[-1][1:3] == (names, (index, 0))
    assert len(decoded) < 30


def test_changing_padding_is_learnt():
    reader, seen, decoded = recording_reader()
    message = build(("", ["a"], (1, 0, 0)), (1, 2), [3.0])
    data = bytearray(serialize_message(message))
    for junk in range(100):
        data[data.index(b"a\0") + 2] = junk
        reader.read(bytes(data))
    assert (seen, len(decoded)) == ([contents(message)] * 100, 2)


def test_big_endian_messages_are_left_to_rclpy():
    reader, seen, _ = recording_reader()
    for position in (0.0, 1.5):
        data = b"\0\0\0\0" + struct.pack(">iII4xII4sIdII", 0, 0, 1, 1, 2, b"a", 1, position, 0, 0)
        reader.read(data)
        assert seen[-1] == contents(build(("", ["a"], (1, 0, 0)), (0, 0), [position]))


def test_a_cut_message_is_refused():
    reader, seen, _ = recording_reader()
    data = serialize_message(build(("", ["a"], (1, 1, 1)), (0, 0), [0.0] * 3))
    reader.read(data)
    with pytest.raises(ValueError, match="cannot be decoded"):
        reader.read(data[:-8])
    assert len(seen) == 1


def test_nested_points():
    seen = []
    reader = Reader(
        JointTrajectory, lambda _, fields: lambda x: seen.append(x[fields["points.1.velocities"]])
    )
    for value in (1.0, 2.0, 3.0):
        points = [JointTrajectoryPoint(positions=[9.0]), JointTrajectoryPoint(velocities=[value])]
        reader.read(serialize_message(JointTrajectory(joint_names=["a"], points=points)))
    assert seen == [(1.0,), (2.0,), (3.0,)]

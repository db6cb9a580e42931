"""rosbag2, in MCAP or SQLite form, without ROS."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from skelarm_ros.recordings.block import BLOCK_ROWS, Block, Progress, choose_topic

_JOINT_STATE = "sensor_msgs/msg/JointState"
_FIELDS = ("position", "velocity", "effort")


def read_bag(
    path: Path, joints: Sequence[str], topic: str | None, progress: Progress
) -> Iterator[Block]:
    decode = get_typestore(Stores.LATEST).deserialize_cdr
    try:
        with Reader(path) as reader:
            connections = [c for c in reader.connections if c.msgtype == _JOINT_STATE]
            if not connections:
                raise ValueError(f"no topic has the type {_JOINT_STATE}")
            topic = choose_topic(sorted({c.topic for c in connections}), topic)
            connections = [c for c in connections if c.topic == topic]
            total, done = sum(c.msgcount for c in connections), 0
            messages = (
                (receipt, decode(data, _JOINT_STATE))
                for _, receipt, data in reader.messages(connections)
            )
            while len((block := _block(islice(messages, BLOCK_ROWS), joints)).time):
                done += len(block.time)
                progress(done / max(total, done))
                yield block
    except (ValueError, ImportError):
        raise
    except Exception as error:  # a damaged bag fails in rosbags, SQLite or a decompressor
        raise ValueError(f"not a readable rosbag2: {error or type(error).__name__}") from error


def _block(messages: Iterator[tuple[int, Any]], joints: Sequence[str]) -> Block:
    times: list[float] = []
    groups: dict[tuple[tuple[str, ...], str], tuple[list[int], bytearray]]
    groups = defaultdict(lambda: ([], bytearray()))
    for row, (receipt, message) in enumerate(messages):
        stamp, names = message.header.stamp, tuple(message.name)
        times.append(stamp.sec + 1e-9 * stamp.nanosec or 1e-9 * receipt)
        for field in _FIELDS:
            values = getattr(message, field)
            if len(values) == len(names):
                rows, numbers = groups[names, field]
                rows.append(row)
                numbers += values.astype(float, copy=False).tobytes()
    series: dict[tuple[str, str], Any] = defaultdict(lambda: np.full(len(times), np.nan))
    for (names, field), (rows, numbers) in groups.items():
        table, places = np.frombuffer(numbers).reshape(len(rows), len(names)), np.array(rows)
        for name, column in zip(names, table.T, strict=True):
            if name in joints:
                series[name, field][places] = column
    return Block(np.array(times), dict(series))

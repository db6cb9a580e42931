"""What a reader yields, and the choices that all readers share."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from skelarm_ros.geometry import Array
from skelarm_ros.model import choices

FIELDS = ("position", "velocity", "acceleration", "effort")
BLOCK_ROWS = 100_000
Progress = Callable[[float], None]  # takes the fraction that has been read
_OWN_OUTPUTS = ("joint_efforts", "gravity_torques")


class Block(NamedTuple):
    """Rows as they were recorded: in any order, with NaN for whatever a row lacks."""

    time: Array
    series: dict[tuple[str, str], Array]  # by joint and field

    def rows(self, selection: Array | slice) -> "Block":
        return Block(self.time[selection], {key: x[selection] for key, x in self.series.items()})


def choose_topic(topics: Collection[str], wanted: str | None) -> str:
    """The topic with the measured states. This node's outputs are predictions, so never those."""
    if wanted is not None:
        for topic in topics:
            if topic.strip("/") == wanted.strip("/"):
                return topic
        raise ValueError(f"no joint states on {wanted!r}; {choices(wanted, topics)}")
    measured = [topic for topic in topics if not topic.endswith(_OWN_OUTPUTS)]
    usual = [topic for topic in measured if topic.strip("/") == "joint_states"]
    if len(usual or measured) != 1:
        raise ValueError(f"choose the measured joint states with --topic: {', '.join(topics)}")
    return (usual or measured)[0]

"""Read and write the numbers of serialised messages in place.

rclpy stays the authority on the format: it serialises a message filled with marker values, and
the places where they turn up are the layout. No rule of CDR is written down here.
"""

import struct
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message, serialize_message

Fields = Mapping[str, slice]  # from a path such as "points.0.positions" to its place in the values
Handler = Callable[[tuple[Any, ...]], None]

# No UTF-8 text holds these bytes, so a name is never taken for a marker.
_REAL, _WHOLE = b"\xf8\xf9\xfa\xfb\xfc\xfd\xfe\x3f", b"\xf5\xf6\xf7\x3f"
_MARKERS = {"d": _REAL, "i": _WHOLE, "I": _WHOLE}
_MOST_LAYOUTS = 32


class _Leaf(NamedTuple):
    path: str
    owner: Any
    name: str
    code: str  # for struct
    values: Sequence[Any]


def _leaves(message: Any, prefix: str = "") -> Iterator[_Leaf]:
    """Every float64, and both parts of every time, in the order of the message."""
    for name, kind in message.get_fields_and_field_types().items():
        value, path = getattr(message, name), prefix + name
        if kind == "sequence<double>":
            yield _Leaf(path, message, name, "d", value)
        elif kind == "double" or name in ("sec", "nanosec"):
            yield _Leaf(path, message, name, {"sec": "i", "nanosec": "I"}.get(name, "d"), [value])
        elif "/" in kind and kind.startswith("sequence"):
            for index, item in enumerate(value):
                yield from _leaves(item, f"{path}.{index}.")
        elif "/" in kind:
            yield from _leaves(value, f"{path}.")


def _mark(message: Any, leaves: list[_Leaf]) -> tuple[bytes, dict[str, slice]]:
    """Overwrite the message's numbers. Return it serialised, and the bytes that each leaf takes."""
    for _, owner, name, code, values in leaves:
        (marker,) = struct.unpack(code, _MARKERS[code])
        setattr(owner, name, [marker] * len(values) if isinstance(values, array) else marker)
    data, spans, end = serialize_message(message), {}, 0
    for leaf in leaves:
        pattern = _MARKERS[leaf.code] * len(leaf.values)
        start = data.index(pattern, end)
        end = start + len(pattern)
        spans[leaf.path] = slice(start, end)
    return data, spans


class Template:
    """Serialises messages that differ from `message` only in the stamp and the given fields.

    `sources` says where each field is in an array of float64. It must name every field of
    `message` that holds such numbers.
    """

    def __init__(self, message: Any, sources: Fields) -> None:
        data, spans = _mark(message, list(_leaves(message)))
        self._data = bytearray(data)
        self._stamp = spans.get("header.stamp.sec")
        self._copies = [
            (span, slice(8 * sources[path].start, 8 * sources[path].stop))
            for path, span in spans.items()
            if span.stop > span.start and not path.startswith("header.")
        ]

    def fill(self, numbers: bytes, stamp: tuple[int, int] = (0, 0)) -> bytes:
        data = self._data
        if self._stamp:
            struct.pack_into("=iI", data, self._stamp.start, *stamp)
        for target, source in self._copies:
            data[target] = numbers[source]
        return bytes(data)


@dataclass(slots=True)
class _Layout:
    size: int
    mask: int  # the bytes that must match, as one big number
    expected: int
    unpack: Callable[[bytes], tuple[Any, ...]]
    handler: Handler


class Reader:
    """Hands the numbers of each serialised message to a handler made for messages of its shape.

    `bind(message, fields)` makes that handler. rclpy decodes any message whose other bytes do not
    match one that it has decoded before.
    """

    def __init__(self, kind: Any, bind: Callable[[Any, Fields], Handler]) -> None:
        self._kind, self._bind = kind, bind
        self._layouts: dict[tuple[int, str], _Layout] = {}

    def read(self, data: bytes) -> None:
        bits = int.from_bytes(data, "little")
        for layout in self._layouts.values():
            if bits & layout.mask == layout.expected and len(data) == layout.size:
                layout.handler(layout.unpack(data))
                return
        self._decode(data, bits)

    def _decode(self, data: bytes, bits: int) -> None:
        try:
            message = deserialize_message(data, self._kind)
        except Exception as error:  # rclpy's own type for this differs between distributions
            raise ValueError(f"it cannot be decoded: {error}") from error
        leaves = list(_leaves(message))
        values: list[Any] = []
        fields = {}
        for leaf in leaves:
            fields[leaf.path] = slice(len(values), len(values) + len(leaf.values))
            values += leaf.values
        handler = self._bind(message, fields)
        self._learn(data, bits, message, leaves, handler)
        handler(tuple(values))

    def _learn(
        self, data: bytes, bits: int, message: Any, leaves: list[_Leaf], handler: Handler
    ) -> None:
        packed = [struct.pack(f"={len(leaf.values)}{leaf.code}", *leaf.values) for leaf in leaves]
        ours, spans = _mark(message, leaves)
        same_encoding = data[:2] == ours[:2] and abs(len(data) - len(ours)) < 4
        if not same_encoding or [data[span] for span in spans.values()] != packed:
            return
        mask, pattern, end = bytearray(b"\xff" * len(data)), "=", 0
        for leaf, span in zip(leaves, spans.values(), strict=True):
            mask[span] = bytes(span.stop - span.start)
            pattern += f"{span.start - end}x{len(leaf.values)}{leaf.code}"
            end = span.stop

        shape = (len(data), repr(message))
        if known := self._layouts.get(shape):
            # Bytes that differ between two messages of one shape are padding.
            changed = ((bits ^ known.expected) | ~known.mask) & ((1 << 8 * len(data)) - 1)
            mask = bytearray(0 if byte else 0xFF for byte in changed.to_bytes(len(data), "little"))
        elif len(self._layouts) == _MOST_LAYOUTS:
            del self._layouts[next(iter(self._layouts))]
        must_match = int.from_bytes(mask, "little")
        unpack = struct.Struct(pattern).unpack_from
        self._layouts[shape] = _Layout(len(data), must_match, bits & must_match, unpack, handler)

"""Stack a model file on the one it extends, remembering which file gave each value."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NoReturn

from skelarm_ros.model import ModelError, choices

_PLACEMENTS = ({"origin", "axis"}, {"dh"}, {"mdh"})


@dataclass(frozen=True)
class Stack:
    merged: dict[str, Any] = field(default_factory=lambda: {"joints": {}, "links": {}})
    layers: tuple[tuple[str, dict[str, Any]], ...] = ()  # (source, layer), the base first

    @property
    def source(self) -> str:
        return self.layers[-1][0]

    def fail(self, path: tuple[str, ...], cause: str) -> NoReturn:
        """Blame the last file that sets the key."""
        setters = [source for source, layer in self.layers if _has(layer, path)]
        raise ModelError(f"{setters[-1] if setters else self.source}: {'.'.join(path)}: {cause}")

    def extended(self, source: str, layer: dict[str, Any]) -> Stack:
        stack = Stack(_merge(self.merged, layer), (*self.layers, (source, layer)))
        known, joints = self.merged["joints"], stack.merged["joints"]
        leaves = _leaves(known) or ["base_link"]
        previous = leaves[0] if len(leaves) == 1 else None
        for name, given in layer.get("joints", {}).items():
            placements = [keys for keys in _PLACEMENTS if keys & given.keys()]
            if len(placements) > 1:
                stack.fail(("joints", name), "give only one of origin with axis, dh or mdh")
            if name in known:
                replaced = {key for keys in _PLACEMENTS if keys not in placements for key in keys}
                if placements:
                    joints[name] = {k: v for k, v in joints[name].items() if k not in replaced}
                continue
            if known and not placements and "type" not in given:
                stack.fail(("joints", name), f"no such joint to amend; {choices(name, known)}")
            if previous is None and "parent" not in given:
                stack.fail(("joints", name), f"give its parent; the leaves: {', '.join(leaves)}")
            joints[name] = {"type": "revolute", "parent": previous, "child": f"{name}_link"} | given
            previous = joints[name]["child"]

        # A payload stays where its own file hung it, whatever later files do to the tip.
        payload = self.merged.get("payload")
        if payload and "frame" not in payload and stack.merged["payload"]:
            if frame := self.merged.get("tip") or (leaves[0] if len(leaves) == 1 else None):
                stack.merged["payload"] = {"frame": frame} | stack.merged["payload"]
            elif "frame" not in stack.merged["payload"]:
                self.fail(("payload",), f"give its frame; the leaves: {', '.join(leaves)}")
        return stack


def _leaves(joints: dict[str, Any]) -> list[str]:
    parents = {joint["parent"] for joint in joints.values()}
    return [joint["child"] for joint in joints.values() if joint["child"] not in parents]


def _merge(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merge(base.get(key) or {}, value) for key, value in change.items()}


def _has(layer: Any, path: tuple[str, ...]) -> bool:
    return not path or (
        isinstance(layer, dict) and path[0] in layer and _has(layer[path[0]], path[1:])
    )

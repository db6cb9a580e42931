"""URDF into a layer. Only links, inertials and joints are read, so no asset is needed."""

from difflib import get_close_matches
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from skelarm_ros.geometry import rotation_from_rpy
from skelarm_ros.model import (
    TENSOR_ENTRIES,
    ModelError,
    choices,
    entries_of_tensor,
    tensor_from_entries,
)
from skelarm_ros.readers import limits
from skelarm_ros.readers.schema import keys, number, vector

_DEEPEST_READ = 4  # robot, link, inertial, mass
_ORIGIN = keys(xyz=vector(), rpy=vector())
_TENSOR = keys(**dict.fromkeys(TENSOR_ENTRIES, number))


def read_urdf(content: bytes | str) -> dict[str, Any]:
    robot = _parse(content)
    links = {name: _link(element, f"links.{name}") for name, element in _by_name(robot, "link")}
    joints = {name: _joint(element, f"joints.{name}") for name, element in _by_name(robot, "joint")}
    for name, joint in joints.items():
        for end in ("parent", "child"):
            if joint[end] not in links:
                cause = f"no <link> is named {joint[end]!r}; {choices(joint[end], links)}"
                raise ModelError(f"joints.{name}.{end}: {cause}")
    return {"name": robot.get("name") or "robot", "links": links, "joints": joints}


def _parse(content: bytes | str) -> Element:
    """Expat without namespaces, as vendors use prefixes that they never declare."""
    document = Element("")
    path = [document]

    elements = count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        tag = tag.lower()
        if next(elements) > limits.XML_ELEMENTS:
            raise ModelError(f"more than the limit of {limits.XML_ELEMENTS} elements")
        if tag.startswith("xacro:"):
            raise ModelError(f"holds the macro <{tag}>; expand it, or give it as a .xacro file")
        is_read = len(path) < 2 or (path[2].tag if len(path) > 2 else tag) in ("link", "joint")
        if is_read and len(path) <= _DEEPEST_READ:
            path.append(SubElement(path[-1], tag, {k.lower(): v for k, v in attributes.items()}))
        else:
            path.append(document)

    def declare_entity(name: str, _is_parameter: bool, value: str | None, *_: Any) -> None:
        if value is None or "&" in value or len(value) > limits.ENTITY_CHARACTERS:
            raise ModelError(
                f"entity {name!r} is not plain text of up to {limits.ENTITY_CHARACTERS} characters"
            )

    def declare_default(element: str, *_: Any) -> None:
        raise ModelError(f"declares attributes for <{element}>, which URDF does not use")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: path.pop()
    parser.EntityDeclHandler = declare_entity
    parser.AttlistDeclHandler = declare_default
    try:
        parser.Parse(content.lstrip(), True)
    except ModelError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:  # the last two: an odd encoding
        raise ModelError(f"not valid XML: {error}") from None
    if document[0].tag != "robot":
        raise ModelError(f"not a URDF: the top element is <{document[0].tag}>, not <robot>")
    return document[0]


def _by_name(robot: Element, tag: str) -> list[tuple[str, Element]]:
    elements = robot.findall(tag)
    if len(elements) > limits.JOINTS + (tag == "link"):
        raise ModelError(f"{tag}s: {len(elements)} are more than the limit of {limits.JOINTS}")
    found: dict[str, Element] = {}
    for element in elements:
        name = _attribute(element, "name", f"{tag}s")
        if found.setdefault(name, element) is not element:
            raise ModelError(f"{tag}s.{name}: duplicate name")
    return list(found.items())


def _attribute(element: Element | None, name: str, key: str) -> str:
    if element is None:
        raise ModelError(f"{key}: is missing")
    if name not in element.attrib:
        raise ModelError(f"{key}: <{element.tag}> has no {name}")
    return element.attrib[name]


def _child(element: Element, tag: str, key: str) -> Element | None:
    """The one child with this tag. A misspelt one would silently change the torques."""
    found = element.findall(tag)
    if any(_contents(other) != _contents(found[0]) for other in found[1:]):
        raise ModelError(f"{key}: more than one <{tag}>, and they differ")
    if not found and (near := get_close_matches(tag, {child.tag for child in element}, 1, 0.75)):
        raise ModelError(f"{key}: unexpected <{near[0]}>; did you mean <{tag}>?")
    return found[0] if found else None


def _contents(element: Element) -> list[Any]:
    return [(part.tag, part.attrib) for part in element.iter()]


def _origin(element: Element, key: str) -> dict[str, list[float]]:
    origin = _child(element, "origin", key)
    checked: dict[str, list[float]] = _ORIGIN(origin.attrib if origin is not None else {}, key)
    return checked


def _link(link: Element, key: str) -> dict[str, Any]:
    inertial = _child(link, "inertial", key)
    if inertial is None and link.find("mass") is not None:
        raise ModelError(f"{key}: <mass> belongs inside <inertial>")
    if inertial is None or not len(inertial):
        return {}
    origin = _origin(inertial, f"{key}.inertial.origin")
    inertia = _child(inertial, "inertia", key)
    entries = _TENSOR(inertia.attrib if inertia is not None else {}, f"{key}.inertia")
    rotation = rotation_from_rpy(*origin.get("rpy", (0, 0, 0)))
    return {
        "mass": _attribute(_child(inertial, "mass", key), "value", f"{key}.mass"),
        "com": origin.get("xyz", [0, 0, 0]),
        "inertia": entries_of_tensor(rotation @ tensor_from_entries(entries) @ rotation.T),
    }


def _joint(element: Element, key: str) -> dict[str, Any]:
    joint: dict[str, Any] = {
        "type": _attribute(element, "type", key),
        "origin": _origin(element, f"{key}.origin"),
        "axis": "1 0 0",
    }
    for end in ("parent", "child"):
        joint[end] = _attribute(_child(element, end, key), "link", f"{key}.{end}")
    axis = _child(element, "axis", key)
    if joint["type"].lower() == "fixed":
        # Its axis has no effect, but is kept for a file that extends this one and frees the joint.
        stated = axis.get("xyz", "") if axis is not None else "1 0 0"
        return joint | ({"axis": stated} if len(stated.split()) == 3 else {})
    if axis is not None and axis.attrib:
        joint["axis"] = _attribute(axis, "xyz", f"{key}.axis")
    if (mimic := _child(element, "mimic", key)) is not None:
        joint["mimic"] = mimic.attrib
    if (limit := element.find("limit")) is not None:
        joint["limits"] = _limits(limit, f"{key}.limits")
    return joint


def _limits(limit: Element, key: str) -> dict[str, float]:
    """Vendors write "unknown" as infinity, as a negative maximum, or as a range of 0 to 0."""
    stated = {
        name: number(text, f"{key}.{name}", float("inf"))
        for name in ("lower", "upper", "velocity", "effort")
        if (text := limit.get(name, "").strip()) and "inf" not in text.lower()
    }
    has_range = stated.get("lower") or stated.get("upper")
    return {
        name: value
        for name, value in stated.items()
        if (has_range if name in ("lower", "upper") else value > 0)
    }

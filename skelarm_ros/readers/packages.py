"""Find ROS packages, with or without a ROS installation."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_PACKAGE_SCHEME = "package://"


def locate(name: str, referrer: Path | None = None) -> Path:
    """The file behind a path or URL. A relative path starts beside `referrer`, if there is one."""
    if name.startswith(_PACKAGE_SCHEME):
        package, _, inside = name.removeprefix(_PACKAGE_SCHEME).partition("/")
        return package_directory(package, referrer) / inside.lstrip("/")
    path = Path(name.removeprefix("file://")).expanduser()
    return referrer.parent / path if referrer else path


def package_directory(package: str, referrer: Path | None = None) -> Path:
    for candidate in _candidates(package, referrer):
        if candidate.is_dir():
            return candidate
    raise FileNotFoundError(
        f"package {package!r} not found; source its workspace, or add the folder that holds it "
        "to ROS_PACKAGE_PATH"
    )


def _candidates(package: str, referrer: Path | None) -> Iterator[Path]:
    def search_path(variable: str) -> list[Path]:
        return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]

    yield from (prefix / "share" / package for prefix in search_path("AMENT_PREFIX_PATH"))
    yield from (folder / package for folder in search_path("ROS_PACKAGE_PATH"))
    # A source tree: the package that holds the referring file, or one beside it.
    for folder in referrer.absolute().parents if referrer else ():
        yield from (found for found in (folder, folder / package) if _name(found) == package)
    checkout = Path(__file__).resolve().parents[2]
    if _name(checkout) == package:
        yield checkout
    yield from (prefix / "share" / package for prefix in (Path(sys.prefix), *checkout.parents[:3]))


def _name(folder: Path) -> str | None:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    except (OSError, ElementTree.ParseError):
        return None

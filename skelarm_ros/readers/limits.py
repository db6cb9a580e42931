"""Input beyond these is refused. Real robots stay far below them."""

XML_BYTES = 8 * 2**20
XML_ELEMENTS = 200_000
TEXT_BYTES = 256 * 2**10  # YAML and TOML
YAML_VALUES = 100_000  # with aliases expanded
NESTING = 32  # of YAML collections and of dotted TOML keys
ENTITY_CHARACTERS = 64
JOINTS = 2000
MOVING_JOINTS = 256
EXTENDS_DEPTH = 16
XACRO_SECONDS = 10
XACRO_MEMORY_BYTES = 512 * 2**20

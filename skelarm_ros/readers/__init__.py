"""Model files into a `Model`.

Each format becomes a *layer*: a dictionary in the YAML schema. `schema` checks one layer, `layers`
stacks a file on the one it extends, and `assemble` turns the stack into a tree.
"""

from skelarm_ros.readers.files import DESCRIPTION_TOPIC, DescriptionNeededError, load_model

__all__ = ["DESCRIPTION_TOPIC", "DescriptionNeededError", "load_model"]

"""Speed, side by side with the alternatives: `make bench`, or `make bench ARGS="calls node"`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))  # for its `support` package

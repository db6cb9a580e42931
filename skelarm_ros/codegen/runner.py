"""What a back end provides."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray


class Runner(Protocol):
    """Evaluates one program on float64 arrays whose shapes are already checked."""

    def one(self, *vectors: NDArray[Any]) -> NDArray[Any]:
        """Return the result for one vector per argument."""

    def many(self, tables: Sequence[NDArray[Any]], out: NDArray[Any]) -> None:
        """Fill each row of the contiguous `out` from the same row of each table."""

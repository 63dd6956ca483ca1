"""Until `pacbook.irl` exports the reader from `io`."""

from pacbook.io.demonstrations import read_demonstrations

__all__ = ["read_demonstrations"]

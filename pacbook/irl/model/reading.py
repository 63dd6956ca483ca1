"""The reader of demonstrations, which lives with the other readers of files."""

from pacbook.io.demonstrations import read_demonstrations

__all__ = ["read_demonstrations"]

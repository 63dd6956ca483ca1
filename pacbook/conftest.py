"""What the examples in the docstrings take for granted, when pytest runs them."""

from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import pacbook as pb


@pytest.fixture(autouse=True)
def example_setting(
    doctest_namespace: dict[str, object], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> Iterator[None]:
    """The usual imports, and an empty folder to write in."""
    doctest_namespace.update(pb=pb, np=np, pd=pd, gym=gym)
    monkeypatch.chdir(tmp_path)
    yield
    pb.plots.style.plt.close("all")

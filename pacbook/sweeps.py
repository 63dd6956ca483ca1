"""Parameters x seeds to a tidy table."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pacbook.parallel import run_jobs

Measures: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]] | pd.DataFrame


def sweep(
    experiment: Callable[..., Measures], /, *, seeds: int | Iterable[int], **grid: Iterable[Any]
) -> pd.DataFrame:
    """Call `experiment(seed=..., **setting)` for every setting of the grid and seed, in parallel.

    Args:
        experiment: Returns a dict of measures, or several rows as a list of dicts or a DataFrame.
        seeds: The seeds, or their number n for 0 to n - 1.
        **grid: The values of each parameter. Where they are a dict, the experiment gets the value
            and the table shows the key.

    Returns:
        A table with a column for each parameter, the seed and each measure.

    >>> pb.sweep(lambda side, seed: {"area": side**2}, side=[3], seeds=1)
       side  seed  area
    0     3     0     9
    """
    grid["seed"] = range(seeds) if isinstance(seeds, int | np.integer) else seeds
    axes = [_labelled(name, values) for name, values in grid.items()]
    jobs = [(experiment, dict(zip(grid, point, strict=True))) for point in itertools.product(*axes)]
    tables = run_jobs(_measure, jobs, description="sweep", prefer="processes")
    return pd.DataFrame(itertools.chain.from_iterable(tables))


def _labelled(name: str, values: Iterable[Any]) -> list[tuple[Any, Any]]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"sweep takes a list of values for {name}, such as [{values!r}]")
    pairs = list(values.items()) if isinstance(values, Mapping) else [(v, v) for v in values]
    if not pairs:
        raise ValueError(f"sweep got no values for {name}")
    return pairs


def _measure(
    experiment: Callable[..., Measures], setting: dict[str, tuple[Any, Any]]
) -> list[dict[str, Any]]:
    labels = {name: label for name, (label, _) in setting.items()}
    try:
        measures = experiment(**{name: value for name, (_, value) in setting.items()})
    except Exception as error:
        error.add_note(f"in the sweep, at {labels}")
        raise
    if isinstance(measures, pd.DataFrame):
        measures = measures.to_dict("records")
    rows = [measures] if isinstance(measures, Mapping) else list(measures)
    if clashes := {name for row in rows for name in row if name in labels}:
        raise ValueError(f"measures {sorted(clashes)} have the names of parameters; rename them")
    return [{**labels, **row} for row in rows]

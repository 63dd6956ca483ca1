"""Cross-validation: how well does each set of features predict demonstrations it has not seen?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pacbook.checks import whole
from pacbook.irl.inference.sampling import infer
from pacbook.irl.model.demonstrations import (
    Demonstration,
    Demonstrations,
    Worlds,
    as_demonstrations,
)
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import Prior
from pacbook.irl.model.world import World
from pacbook.parallel import run_jobs
from pacbook.seeds import Seed, generator, seed_number

if TYPE_CHECKING:
    import pandas as pd


def held_out(
    worlds: Worlds | Mapping[str, World],
    demonstrations: Demonstrations,
    *,
    folds: int = 5,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    seed: Seed = 0,
) -> "pd.DataFrame":
    """Compare sets of features by how well they predict whole demonstrations that were left out.

    Args:
        worlds: a dict of worlds that move alike and differ in their features; or as for `infer`.
        demonstrations: at least two. Those with no steps are left out.
        folds: how many parts they are dealt into. Each is scored by a posterior of the others.
        likelihood, prior, seed: as for `infer`.

    Returns:
        A row for each world, best first: the mean log2 chance of a choice, the gap to the best,
        the standard errors of both over demonstrations, and whether every fold converged.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea, r rain\\nr! . @ . t!")
        >>> demos = [pb.irl.Tutor(world, [1, -1]).demonstrate(seed=n) for n in range(2)]
        >>> blind = pb.irl.World(world.mdp, np.zeros((5, 1)))
        >>> pb.irl.held_out({"blind": blind, "tea and rain": world}, demos).index.tolist()
        ['tea and rain', 'blind']
    """
    import pandas as pd

    if isinstance(worlds, Mapping):
        sets = {name: _moved(name, world, demonstrations) for name, world in worlds.items()}
    else:
        sets = {"all features": as_demonstrations(worlds, demonstrations)}
    sets = {name: list(filter(len, found)) for name, found in sets.items()}
    sizes = np.array([len(item) for item in next(iter(sets.values()), [])])
    if len(sizes) < 2:
        raise ValueError("held-out scores need a world, and two demonstrations or more with steps")
    rng, folds = generator(seed), min(whole("folds", folds, 2), len(sizes))
    parts, number = rng.permutation(len(sizes)) % folds, seed_number(rng)
    jobs = [
        (found, parts == fold, likelihood, prior, number)
        for found in sets.values()
        for fold in range(folds)
    ]
    scores, converged = zip(
        *run_jobs(_score_fold, jobs, description="folds", prefer="threads"), strict=True
    )
    bits = np.reshape(scores, (len(sets), folds, -1)).sum(axis=1)
    columns = {}
    for name, each in {
        "bits a choice": bits,
        "behind the best": bits[(bits @ sizes).argmax()] - bits,
    }.items():
        columns[name] = each @ sizes / sizes.sum()
        spread = (sizes * (each - columns[name][:, None])).std(axis=1, ddof=1)
        columns[f"{name}, standard error"] = spread * len(sizes) ** 0.5 / sizes.sum()
    columns["converged"] = np.reshape(converged, (len(sets), folds)).all(axis=1)
    table = pd.DataFrame(columns, index=pd.Index(list(sets), name="features"))
    return table.sort_values("behind the best", kind="stable")


def _moved(name: str, world: World, demonstrations: Demonstrations) -> list[Demonstration]:
    found = as_demonstrations(world, demonstrations, anywhere=True)
    if not all(world.moves_as(own) for own in {item.world for item in found}):
        raise ValueError(f"world {name!r} does not move as the demonstrations' own does")
    return [replace(item, world=world) for item in found]


def _score_fold(
    found: list[Demonstration],
    left_out: np.ndarray,
    likelihood: Likelihood | None,
    prior: Prior | None,
    seed: int,
) -> tuple[np.ndarray, bool]:
    seen = [item for item, out in zip(found, left_out, strict=True) if not out]
    posterior = infer(None, seen, likelihood=likelihood, prior=prior, seed=seed, warn=False)
    bits = np.zeros(len(found))
    bits[left_out] = posterior.scores([found[number] for number in np.flatnonzero(left_out)])
    return bits, posterior.converged

"""Acting on draws of an uncertain reward: a cautious policy, and a bound on any policy's loss."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse

from pacbook.checks import limit, within
from pacbook.irl.model.world import State, World

MAX_PAIRS = 40_000  # states x actions in the linear program

_VISITED = 1e-6  # fewer discounted visits than this are the solver's rounding
_VALUES_AT_ONCE = 2_000_000


def cautious_policy(
    world: World, draws: np.ndarray, risk: float, start: State | None = None
) -> np.ndarray:
    """The `[state, action]` chances with the best mean value over the worst 1 - `risk` of `draws`.

    This is BROIL (Brown, Niekum and Petrik, 2020), a linear program in the discounted visits u,
    their feature totals f, a threshold t and each draw's shortfall z:

        maximise t - sum(z) / ((1 - risk) x draws),  where z >= t - draws @ f and z >= 0
    """
    within("risk", risk, 0, 1)
    mdp, origins = world.mdp, _origins(world, start)
    limit("states x actions for a cautious policy", mdp.legal.size, MAX_PAIRS, "use risk=0")
    pairs, live = np.flatnonzero(mdp.legal), mdp.legal.any(axis=1)
    # The solver's tolerances are absolute, so features and rewards are brought to size 1.
    sizes = np.abs(world.features).max(axis=(0, 1))
    features = sparse.csr_array(world.features[mdp.legal] / np.where(sizes, sizes, 1))
    scaled = draws * sizes / (np.abs(draws * sizes).max() or 1)
    leaving = sparse.eye_array(mdp.states, format="csr")[pairs // mdp.actions]
    flow = (leaving - mdp.discount * mdp.transitions[pairs]).T.tocsr()[np.flatnonzero(live)]
    count, width = draws.shape
    rows = sparse.block_array(
        [
            [None, -scaled, np.ones((count, 1)), -sparse.eye_array(count)],
            [flow, None, None, None],
            [features.T, -sparse.eye_array(width), None, None],
        ],
        format="csr",
    )
    columns, positive, free = [len(pairs), width, 1, count], (0, np.inf), (-np.inf, np.inf)
    program = optimize.linprog(
        np.repeat([0, 0, -1, 1 / max((1 - risk) * count, 1)], columns),
        A_ub=rows[:count],
        b_ub=np.zeros(count),
        A_eq=rows[count:],
        b_eq=np.append(origins[live], np.zeros(width)),
        bounds=np.repeat([positive, free, free, positive], columns, axis=0),
    )
    if not program.success:
        raise RuntimeError(f"found no cautious policy: {program.message}")
    visits = np.zeros(mdp.legal.shape)
    visits[mdp.legal] = program.x[: len(pairs)].clip(0)
    # The duals weigh the worst draws into one reward, for which the solution is optimal too.
    unvisited = visits.sum(axis=1) < _VISITED
    visits[unvisited] = best_policy(world, -program.ineqlin.marginals @ draws)[unvisited]
    return visits / np.where(live, visits.sum(axis=1), 1)[:, None]


def best_policy(world: World, weights: np.ndarray) -> np.ndarray:
    """The optimal policy of one reward, as `[state, action]` chances."""
    return np.eye(world.mdp.actions)[world.policy(weights)] * world.mdp.legal


def without_constant(world: World, draws: np.ndarray, met: np.ndarray) -> np.ndarray:
    """Where a constant reward changes no choice, draws in which what the tutor met averages 0.

    Otherwise the worst draws would just be those with the lowest constant.
    """
    mdp, sizes = world.mdp, np.abs(world.features).max(axis=(0, 1))
    if (mdp.transitions @ mdp.terminal).any():
        return draws
    sizes, features = np.where(sizes, sizes, 1), world.features[mdp.legal]
    constant = np.linalg.lstsq(features / sizes, np.ones(len(features)))[0] / sizes
    if not np.allclose(features @ constant, 1):
        return draws
    emphasis = (met + 1e-9) * sizes**2 * constant
    return draws - np.outer(draws @ emphasis / (constant @ emphasis), constant)


def value_losses(
    world: World, draws: np.ndarray, policy: ArrayLike, start: State | None = None
) -> np.ndarray:
    """How far the policy's value falls short of the best, under each draw."""
    mdp, origins = world.mdp, _origins(world, start)
    states, totals = np.flatnonzero(origins), world.successor_features(policy)
    choice = np.asarray(policy)
    chances = choice[states] if choice.ndim == 2 else np.eye(mdp.actions)[choice[states]]
    gathered = np.einsum("s,sa,saf->f", origins[states], chances, totals[states])
    parts = np.array_split(
        draws, min(len(draws) * mdp.legal.size // _VALUES_AT_ONCE + 1, len(draws))
    )
    best = [world.q_values(part)[:, states].max(axis=2) @ origins[states] for part in parts]
    return np.maximum(np.concatenate(best) - draws @ gathered, 0)


def _origins(world: World, start: State | None) -> np.ndarray:
    """The chance of starting in each state."""
    first, going = world.start if start is None else world.state_index(start), ~world.mdp.terminal
    origins = going if first is None else going & (np.arange(len(going)) == first)
    if not origins.any():
        raise ValueError(
            "the start is terminal, so there is nothing to choose: give another start="
        )
    return origins / origins.sum()

"""Whether what claims to be a walk could have happened in a world."""

from collections.abc import Callable
from math import lgamma, log

import numpy as np
from scipy.optimize import linear_sum_assignment

from pacbook.irl.model.world import World

_FALSE_ALARMS = 1e-5  # at most this share of true walks is taken to be misnumbered
_NEVER = 1e-3  # what an impossible move counts as, so that one slip of the pen blames no numbering
_GYMNASIUM = ["LEFT", "DOWN", "RIGHT", "UP"]


def check_walk(
    world: World,
    states: np.ndarray,
    actions: np.ndarray | None,
    next_states: np.ndarray,
    place: Callable[[int], str],
) -> None:
    """Refuse the first move that cannot happen, with its likely cause. `place` names a move.

    A walk may start again anywhere after a terminal state, whether or not that state was logged.
    On a slippery map a misnumbered action looks like a slip, so the moves are also refused when
    another numbering makes them overwhelmingly likelier. Pass all of a world's moves at once.
    """
    if not len(states):
        return
    chances = _chances(world, states, next_states)
    taken = chances.max(axis=1) if actions is None else chances[np.arange(len(states)), actions]
    meant = None if actions is None else _likelier_numbering(chances, actions)
    if taken.all() and meant is None:
        return

    if actions is not None and meant is not None:
        better = chances[np.arange(len(states)), meant[actions]] > taken
        step = int(better.argmax() if taken.all() else taken.argmin())
        cause = _numbering(world, actions, meant)
    else:
        step = int(taken.argmin())
        cause = (
            f"Is the action numbering this world's ({_listed(world)}), which Gymnasium's may not "
            "be? Is each action in the row of the state that it was taken in? Does the world slip "
            "as the real one did?"
            if chances[step].any()
            else "No action does. Are rows missing or out of order, are two episodes run together, "
            "or are the states those of another map, or numbered in another way?"
        )
    move = "the walk" if actions is None else world.action_names[actions[step]]
    verb = "cannot lead" if not taken[step] else "seldom leads"
    start, end = (world.state_label(int(state[step])) for state in (states, next_states))
    raise ValueError(f"{place(step)}: {move} {verb} from {start} to {end}. {cause}")


def direct_chances(world: World, states: np.ndarray, next_states: np.ndarray) -> np.ndarray:
    """`[move, action]`: the chance that the action makes the move. A restart has none."""
    mdp = world.mdp
    pairs = states[:, None] * mdp.actions + np.arange(mdp.actions)
    return mdp.transitions[pairs.ravel(), next_states.repeat(mdp.actions)].reshape(pairs.shape)


def _chances(world: World, states: np.ndarray, next_states: np.ndarray) -> np.ndarray:
    """The chances of the moves, made directly or by a restart."""
    mdp, direct = world.mdp, direct_chances(world, states, next_states)
    ending = (mdp.transitions @ mdp.terminal.astype(float)).reshape(mdp.legal.shape)[states]
    ending += mdp.terminal[states, None]
    usual = (next_states == states[0]) | (next_states == world.start)
    restart = np.where(usual, 1, 1 / mdp.states) * ~mdp.terminal[next_states]
    return direct + ending * np.where(mdp.terminal[states], 1, restart)[:, None]


def _likelier_numbering(chances: np.ndarray, actions: np.ndarray) -> np.ndarray | None:
    """The action that each logged one stands for, if those are far likelier than the logged."""
    count = chances.shape[1]
    fits = np.zeros((count, count))
    np.add.at(fits, actions, np.log(np.where(chances > 0, chances, _NEVER)))
    meant = linear_sum_assignment(fits, maximize=True)[1]
    gain = fits[np.arange(count), meant].sum() - fits.trace()
    # By Markov's inequality, a wrong numbering is k times likelier at most one time in k.
    decisive = gain > lgamma(count + 1) - log(_FALSE_ALARMS)
    return meant if decisive and chances[np.arange(len(actions)), meant[actions]].all() else None


def _numbering(world: World, actions: np.ndarray, meant: np.ndarray) -> str:
    used = np.unique(actions)
    names = [world.action_names[action] for action in meant[used]]
    found = ", ".join(f"{action}={name}" for action, name in zip(used, names, strict=True))
    if len(meant) == len(_GYMNASIUM) and names == [_GYMNASIUM[action] for action in used]:
        found += ", as in Gymnasium's FrozenLake"
    return (
        f"The moves fit another action numbering: {found}, where this world has "
        f"{_listed(world)}. Renumber the actions or give them by name; if "
        "the numbers are right, are x and y swapped, or is y counted from the top?"
    )


def _listed(world: World) -> str:
    return ", ".join(f"{number}={name}" for number, name in enumerate(world.action_names[:12]))

"""Playing episodes of any Gymnasium env with any policy."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pacbook.progress import progress
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.limits import MAX_STEPS, check_size

# Takes the observation, the info and the number of steps so far.
Actor = Callable[[Any, dict[str, Any], int], Any]


class Ending(NamedTuple):
    """How an episode ended: the last step's results, with the return and the number of steps."""

    observation: Any
    reward: float
    terminated: bool
    info: dict[str, Any]
    total_reward: float
    steps: int


def rollout(
    env: gym.Env,
    agent: Any,
    episodes: int = 256,
    seed: int = 0,
    *,
    state: Callable[[Any], Any] | None = None,
    success: Callable[[Ending], bool] | None = None,
    max_steps: int | None = None,
    same_start: bool = False,
) -> Trajectories:
    """Play `episodes` episodes and record them, final states included.

    Args:
        env: Any single Gymnasium env.
        agent: A pacbook agent, an object with Stable-Baselines3's `predict`, or a function of
            the observation. A function with two required arguments also gets the info.
        episodes: How many to play.
        seed: Seeds the env, its action space and a pacbook agent.
        state: Picks the state to compare from the observation. The default is the agent's cell
            in Pacman and MiniGrid, and the observation elsewhere.
        success: Says from an `Ending` whether the episode was won. The default is the last
            `info["is_success"]`, where the env gives it.
        max_steps: Cuts episodes off, for an env that has no time limit.
        same_start: Gives every reset the same seed, so that all episodes have the same layout and
            start. The env's later random numbers repeat too.
    """
    if not isinstance(env, gym.Env):
        raise TypeError(f"rollout takes one Gymnasium env, not {type(env).__name__}")
    cut_off = MAX_STEPS if max_steps is None else max_steps
    for name, count, least in (
        ("episodes", episodes, 1),
        ("seed", seed, 0),
        ("max_steps", cut_off, 1),
    ):
        if not isinstance(count, Integral) or count < least:
            raise ValueError(f"{name} must be a whole number from {least}, not {count!r}")
    check_size(episodes, cut_off)
    if hasattr(agent, "play") and not (state or success or max_steps or same_start):
        played = agent.play(env, episodes, seed)
        if played is not None:
            return played

    # With the env's own seed, sampled actions would repeat the env's random numbers.
    env.action_space.seed(int(np.random.SeedSequence([seed, 1]).generate_state(1)[0]))
    act = _actor(agent, env, seed)
    states, actions, endings, values = [], [], [], 0
    for episode in progress(range(episodes), description="rollout"):
        reset_seed = int(seed) if same_start or not episode else None
        try:
            visited, taken, end = _play(env, act, state, reset_seed, max_steps)
        except Exception as error:
            error.add_note(f"in episode {episode} of the rollout")
            raise
        values += visited.size
        check_size(episodes, values=values)
        states.append(visited)
        actions.append(taken)
        won = end.info.get("is_success") if success is None else bool(success(end))
        endings.append((end.total_reward, end.info.get("score"), won))
    returns, scores, wins = zip(*endings, strict=True)
    return Trajectories(
        states,
        actions,
        returns=np.array(returns),
        scores=np.array(scores) if all(np.isscalar(score) for score in scores) else None,
        wins=None if all(won is None for won in wins) else np.array([bool(won) for won in wins]),
    )


def _play(
    env: gym.Env,
    act: Actor,
    state: Callable[[Any], Any] | None,
    seed: int | None,
    max_steps: int | None,
) -> tuple[np.ndarray, np.ndarray, Ending]:
    observation, info = env.reset(seed=seed)
    pick = state or _default_state(env.unwrapped)
    first = pick(observation)
    if isinstance(first, Mapping):
        raise TypeError(
            f"the state is a dict with keys {list(first)}; choose what to compare, "
            "as in state=lambda observation: observation[key]"
        )
    keep = _keeper(first)
    space = env.action_space
    legal = (
        range(space.start, space.start + space.n) if type(space) is gym.spaces.Discrete else None
    )
    actions: list[Any] = []
    states, total = [keep(first)], 0.0
    for step in range(max_steps or MAX_STEPS):
        action = act(observation, info, step)
        if legal is None:
            actions.append(_flat_copy(action))
        else:
            if type(action) is not int or action not in legal:
                action = _discrete(action, legal, step)
            actions.append(action)
        observation, reward, terminated, truncated, info = env.step(action)
        states.append(keep(pick(observation)))
        total += float(reward)
        if terminated or truncated:
            break
    else:
        if max_steps is None:
            raise ValueError(f"an episode ran past {MAX_STEPS:,} steps; cut it off with max_steps")
    end = Ending(observation, float(reward), bool(terminated), info, total, len(actions))
    return np.array(states), np.array(actions), end


def _keeper(state: Any) -> Callable[[Any], Any]:
    """What to store a state with: a copy, unless the env cannot change it afterwards."""
    parts = state if isinstance(state, tuple) else (state,)
    return (lambda state: state) if all(map(np.isscalar, parts)) else _flat_copy


def _flat_copy(value: Any) -> np.ndarray:
    """A new array with all the numbers of a value from any space."""
    if isinstance(value, dict):
        value = tuple(value[key] for key in sorted(value))
    if isinstance(value, tuple):
        return np.hstack([_flat_copy(part) for part in value])
    array = np.array(value)
    return array.ravel() if array.ndim > 1 else array


def _default_state(game: Any) -> Callable[[Any], Any]:
    if hasattr(game, "agent_pos") and hasattr(game, "grid"):
        return lambda _: tuple(game.agent_pos)
    # Other envs use the name `position` too, for a part of what they observe.
    if hasattr(game, "position") and hasattr(game, "walls"):
        return lambda _: game.position
    return lambda observation: observation


def _discrete(action: Any, legal: range, step: int) -> int:
    """A NumPy action as the plain int that toy-text envs need for their look-ups."""
    try:
        number = action.item() if hasattr(action, "item") else action
        if number in legal:
            return int(number)
    except ValueError:
        pass
    raise ValueError(
        f"step {step}: unknown action {action!r}; the env takes {legal[0]} to {legal[-1]}"
    )


def _actor(agent: Any, env: gym.Env, seed: int) -> Actor:
    if hasattr(agent, "predict"):
        return _predictor(agent.predict)
    if hasattr(agent, "play"):
        next_move = agent.player(env, seed)
        return lambda *_: next_move()
    if not callable(agent):
        raise TypeError(
            "the agent must be a pacbook agent (see pb.train), a function of the observation or "
            f"an object with predict(), not {agent!r}"
        )
    required = [
        p for p in _parameters(agent).values() if p.default is p.empty and p.kind < p.VAR_POSITIONAL
    ]
    if len(required) == 2:
        return lambda observation, info, _: agent(observation, info)
    return lambda observation, _, __: agent(observation)


def _predictor(predict: Callable[..., Any]) -> Actor:
    if not {"state", "episode_start"} <= _parameters(predict).keys():
        return lambda observation, _, __: _first(predict(observation))
    memory = None

    def act(observation: Any, _: dict[str, Any], step: int) -> Any:
        nonlocal memory
        start = np.array([step == 0])
        action, memory = predict(observation, state=memory if step else None, episode_start=start)
        return action

    return act


def _first(prediction: Any) -> Any:
    return prediction[0] if isinstance(prediction, tuple) else prediction


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # built-ins such as table.__getitem__ may have no signature
        return {}

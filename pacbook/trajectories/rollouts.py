"""Playing episodes of any env with any policy."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Integral

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, VectorEnv

from pacbook.checks import whole
from pacbook.progress import progress
from pacbook.seeds import Seed, seed_number
from pacbook.trajectories.batches import Batch, SealedBatch
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.dice import Plan, agent_dice
from pacbook.trajectories.limits import check_size
from pacbook.trajectories.players import Player
from pacbook.trajectories.policies import Policy, Predictor, as_policy, model_of
from pacbook.trajectories.recording import Ending, Log
from pacbook.trajectories.single import Single, set_until
from pacbook.trajectories.vector import VecEnv, as_vector


def rollout(
    env: gym.Env | VectorEnv | VecEnv,
    agent: Player | Predictor | Callable[..., object],
    episodes: int = 256,
    seed: Seed = 0,
    *,
    repeats: int = 1,
    deterministic: bool | None = None,
    state: Callable[..., object] | None = None,
    success: Callable[[Ending], bool] | None = None,
    max_steps: int | None = None,
    same_start: bool = False,
) -> Trajectories:
    """Play episodes and record them, final states included.

    States and rewards are recorded before normalisation and frame stacking, and normalisation
    statistics stay as they are.

    Args:
        env: A Gymnasium env or vector env, or a Stable-Baselines3 `VecEnv`, under any wrappers.
        agent: A pacbook agent, a model with Stable-Baselines3's `predict`, or a function of the
            observation. A function with two required arguments also gets the info. In a vector
            env, both get the whole batch at once.
        episodes: How many to play in all.
        seed: Seeds the world and, apart from it, the agent: the action space, and the global
            generators of NumPy, Python and PyTorch, which are put back afterwards.
        repeats: Plays each condition this many times, with the same layout, start and dice, so
            that only the agent's own randomness differs. `compare` then gives `choice`.
        deterministic: Passed to `predict`. By default it is not passed, and Stable-Baselines3
            samples its actions.
        state: Picks the state to compare from one env's observation. The default is the agent's
            cell in Pacman and MiniGrid, and the observation elsewhere.
        success: Says from an `Ending` whether the episode was won. The default is the last
            `info["is_success"]` where the env gives it, and a paid ending in MiniGrid.
        max_steps: Cuts episodes off, if the env has not ended them by then.
        same_start: Gives all episodes one layout and start. What follows is as random as ever.

    Returns:
        The episodes. With `repeats`, `.conditions` has the seed of each one's world.

    Example:
        >>> lake = gym.make("FrozenLake-v1")
        >>> runs = pb.rollout(lake, lambda state: lake.action_space.sample(), 6, repeats=3)
        >>> runs.conditions
        array([0, 0, 0, 1, 1, 1])
    """
    episodes, repeats = whole("episodes", episodes, 1), whole("repeats", repeats, 1)
    check_size(episodes, 0 if max_steps is None else whole("max_steps", max_steps, 1))
    if episodes % repeats:
        raise ValueError(f"episodes ({episodes}) must be a multiple of repeats ({repeats})")
    # Envs that seed NumPy's global generator take only 32 bits.
    number = seed_number(seed) % (2**63 if isinstance(seed, Integral) else 2**32)
    plan, runs = Plan(episodes, number, repeats, bool(same_start)), None
    if isinstance(agent, Player):
        if deterministic:
            raise TypeError("deterministic=True is for predict(); use agent.with_epsilon(0)")
        env = _one_game(env)
        if state is None and success is None:
            runs = agent.play(env, plan.resets_with_one_start(), plan.player_seeds(), max_steps)
    if runs is None:
        with ExitStack() as undo:
            bar = undo.enter_context(progress(description="rollout", total=episodes))
            log = Log(plan, success, max_steps, bar.update)
            if isinstance(env, gym.Env):
                world: Single | Batch = Single(env, log, state, undo)
            else:
                vector = as_vector(env)
                world = (Batch if vector.local else SealedBatch)(vector, log, state, undo)
            if isinstance(agent, Player) and isinstance(world, Single):
                policy = _stepwise(agent, world, plan)
            else:
                policy = as_policy(agent, deterministic, world.masks)
            _hold_in_evaluation(model_of(agent), undo)
            undo.enter_context(agent_dice(plan.seed, _action_spaces(env, model_of(agent))))
            try:
                world.play(policy)
            except Exception as error:
                error.add_note(world.where())
                raise
        runs = log.trajectories()
    return runs if repeats == 1 else replace(runs, conditions=plan.conditions())


def _one_game(env: object) -> gym.Env:
    """The single env that a pacbook agent plays in place of a vector of them: that is faster."""
    if isinstance(env, gym.Env):
        return env
    vector = as_vector(env)
    if vector.local:
        return vector.base.envs[0]
    if isinstance(vector.base, AsyncVectorEnv):
        return vector.base.env_fns[0]()
    if not isinstance(single := getattr(vector.base, "single", None), gym.Env):
        raise TypeError(f"a pacbook agent needs a Pacman env in this process, not {env!r}")
    return single


def _stepwise(agent: Player, world: Single, plan: Plan) -> Policy:
    recorder, seeds = world.recorder, plan.player_seeds()
    player = lru_cache(maxsize=1)(partial(agent.player, recorder.env))
    return lambda *_: player(seeds[recorder.episode])()


def _hold_in_evaluation(model: object, undo: ExitStack) -> None:
    """Stable-Baselines3 switches every layer's mode in each `predict`. Once is enough."""
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    if sb3 and isinstance(model, sb3.BaseAlgorithm):
        network = model.policy
        undo.callback(network.set_training_mode, network.training)
        network.set_training_mode(False)
        set_until(undo, network, "set_training_mode", lambda _: None)


def _action_spaces(*owners: object) -> list[gym.Space]:
    """The spaces that a policy may sample: the env's, and a model's own, as DQN does."""
    names = "action_space", "single_action_space"
    found = [getattr(owner, name, None) for owner in owners for name in names]
    return [space for space in found if isinstance(space, gym.Space)]

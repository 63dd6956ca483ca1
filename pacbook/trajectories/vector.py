"""Gymnasium's and Stable-Baselines3's vector envs, behind one face."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from pacbook.trajectories.single import mask_in, set_until

_SB3 = "stable_baselines3.common.vec_env"


class VecEnv(Protocol):
    """Stable-Baselines3's `VecEnv`, named without importing PyTorch."""

    num_envs: int

    def step_wait(self) -> tuple[object, ...]: ...


class Step(NamedTuple):
    """What a vector env answers beneath its wrappers."""

    observations: Any
    rewards: np.ndarray
    ended: np.ndarray
    last: Callable[[int], tuple[Any, bool, Any]]  # an env's true observation, terminated and info


class Vector(ABC):
    """A vector env under any wrappers.

    Attributes:
        base: The env beneath the wrappers.
        local: Whether it is a list of single envs in this process, `base.envs`.
        remote: Whether it is single envs in other processes.
    """

    env: Any
    base: Any
    local: bool
    remote: bool
    action_space: gym.Space
    autoreset: AutoresetMode

    @abstractmethod
    def reset(self, seed: int | None) -> tuple[Any, Any]:
        """Every env's observation and info."""

    @abstractmethod
    def step(self, actions: Any) -> tuple[Any, Any, np.ndarray]:
        """The observations and infos to act on, and which episodes ended."""

    @abstractmethod
    def freeze(self, undo: ExitStack) -> None:
        """Keep the wrappers' normalisation statistics as they are."""

    @abstractmethod
    def listen(
        self, on_reset: Callable[[Any], None], on_step: Callable[[Step], None], undo: ExitStack
    ) -> None:
        """Report the base's answers before any wrapper has changed them."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether the single envs have this attribute."""

    @abstractmethod
    def set_dice(self, generators: list[np.random.Generator]) -> None:
        """Give each single env its `np_random`."""

    @abstractmethod
    def _call(self, name: str) -> Any:
        """A method's answer in each env."""

    @cached_property
    def _masking(self) -> bool:
        return self.has("action_masks")

    def masks(self, info: Any) -> np.ndarray:
        if self._masking:
            return np.array(self._call("action_masks"))
        return mask_in(info) if isinstance(info, Mapping) else np.array(list(map(mask_in, info)))


class _Gymnasium(Vector):
    def __init__(self, env: VectorEnv) -> None:
        self.env, self.base, self.action_space = env, env.unwrapped, env.single_action_space
        self.local = isinstance(self.base, SyncVectorEnv)
        self.remote = isinstance(self.base, AsyncVectorEnv)
        # In Gymnasium 1.2, all vector envs of one class of env share their metadata.
        declared = self.base.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.autoreset = AutoresetMode(getattr(self.base, "autoreset_mode", declared))

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        return self.env.reset(seed=seed)

    def step(self, actions: Any) -> tuple[Any, Any, np.ndarray]:
        observations, _, terminated, truncated, info = self.env.step(actions)
        ended = np.logical_or(terminated, truncated)
        if self.autoreset is AutoresetMode.DISABLED and ended.any():
            observations, fresh = self.env.reset(options={"reset_mask": ended.copy()})
            info = _merged(info, fresh, ended)
        return observations, info, ended

    def freeze(self, undo: ExitStack) -> None:
        layer, wrappers = self.env, gym.wrappers.vector
        while isinstance(layer, VectorWrapper):
            if isinstance(layer, wrappers.NormalizeObservation | wrappers.NormalizeReward):
                set_until(undo, layer, "update_running_mean", False)
            layer = layer.env

    def listen(
        self, on_reset: Callable[[Any], None], on_step: Callable[[Step], None], undo: ExitStack
    ) -> None:
        def heard(answer: tuple[Any, ...]) -> None:
            observations, rewards, terminated, truncated, info = answer
            ended = np.logical_or(terminated, truncated)

            def last(env: int) -> tuple[Any, bool, Any]:
                if ended[env] and self.autoreset is AutoresetMode.SAME_STEP:
                    final = _info_of(info.get("final_info", {}), env)
                    return info["final_obs"][env], terminated[env], final
                return part_of(observations, env), terminated[env], _info_of(info, env)

            on_step(Step(observations, rewards, ended, last))

        _overhear(self.base, "reset", lambda answer: on_reset(answer[0]), undo)
        _overhear(self.base, "step", heard, undo)

    def has(self, name: str) -> bool:
        if self.local or self.remote:
            return all(self.base.call("has_wrapper_attr", name))
        return hasattr(self.base, name)

    def set_dice(self, generators: list[np.random.Generator]) -> None:
        self.base.set_attr("np_random", generators)

    def _call(self, name: str) -> Any:
        return self.base.call(name) if self.local or self.remote else getattr(self.base, name)()


class _StableBaselines(Vector):
    def __init__(self, env: Any) -> None:
        self._sb3 = sys.modules[_SB3]
        self.env, self.base, self.action_space = env, env.unwrapped, env.action_space
        self.local = isinstance(self.base, self._sb3.DummyVecEnv)
        self.remote = isinstance(self.base, self._sb3.SubprocVecEnv)
        self.autoreset = AutoresetMode.SAME_STEP

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        if seed is not None:
            self.env.seed(seed)
        return self.env.reset(), list(self.base.reset_infos)

    def step(self, actions: Any) -> tuple[Any, Any, np.ndarray]:
        self.env.step_async(actions)
        observations, _, ended, infos = self.env.step_wait()
        infos = _merged(infos, self.base.reset_infos, ended) if ended.any() else infos
        return observations, infos, ended

    def freeze(self, undo: ExitStack) -> None:
        layer = self.env
        while isinstance(layer, self._sb3.VecEnvWrapper):
            if isinstance(layer, self._sb3.VecNormalize):
                set_until(undo, layer, "training", False)
            layer = layer.venv

    def listen(
        self, on_reset: Callable[[Any], None], on_step: Callable[[Step], None], undo: ExitStack
    ) -> None:
        def heard(answer: tuple[Any, ...]) -> None:
            observations, rewards, ended, infos = answer

            def last(env: int) -> tuple[Any, bool, Any]:
                info = infos[env]
                if not ended[env]:
                    return part_of(observations, env), False, info
                if "terminal_observation" not in info:
                    raise ValueError('the VecEnv ended an episode with no "terminal_observation"')
                return info["terminal_observation"], not info.get("TimeLimit.truncated"), info

            on_step(Step(observations, rewards, ended, last))

        _overhear(self.base, "reset", on_reset, undo)
        _overhear(self.base, "step_wait", heard, undo)

    def has(self, name: str) -> bool:
        return self.base.has_attr(name)

    def set_dice(self, generators: list[np.random.Generator]) -> None:
        for env, dice in enumerate(generators):
            self.base.set_attr("np_random", dice, env)

    def _call(self, name: str) -> Any:
        return self.env.env_method(name)


def as_vector(env: object) -> Vector:
    if isinstance(env, VectorEnv):
        return _Gymnasium(env)
    if _SB3 in sys.modules and isinstance(env, sys.modules[_SB3].VecEnv):
        return _StableBaselines(env)
    raise TypeError(
        "rollout takes a Gymnasium env, a Gymnasium vector env or a Stable-Baselines3 VecEnv, "
        f"not {type(env).__name__}"
    )


def part_of(batch: Any, env: int) -> Any:
    """One env's share of a batch from any space."""
    if isinstance(batch, Mapping):
        return {key: part_of(part, env) for key, part in batch.items()}
    if isinstance(batch, tuple) and not isinstance(batch[0], str):
        return tuple(part_of(part, env) for part in batch)
    return batch[env]


def _info_of(infos: Mapping[str, Any], env: int) -> dict[str, Any]:
    """One env's info. Beside each key, Gymnasium's `_key` says which envs gave it."""
    return {
        key: _info_of(value, env)
        if isinstance(value, Mapping)
        else value[env]
        if np.ndim(value)
        else value
        for key, value in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][env])
    }


def _merged(old: Any, new: Any, chosen: np.ndarray) -> Any:
    """Batched infos, with the new ones for the chosen envs."""
    if isinstance(old, Mapping):
        both = {key: _merged(old[key], new[key], chosen) for key in old.keys() & new.keys()}
        return {**old, **new, **both}
    merged = old.copy() if isinstance(old, np.ndarray) else list(old)
    for env in np.flatnonzero(chosen):
        merged[env] = new[env]
    return merged


def _overhear(env: object, method: str, listener: Callable[[Any], None], undo: ExitStack) -> None:
    call = getattr(env, method)

    def overheard(*arguments: Any, **keywords: Any) -> Any:
        listener(answer := call(*arguments, **keywords))
        return answer

    set_until(undo, env, method, overheard)

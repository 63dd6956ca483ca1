"""Playing and recording one Gymnasium env."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import FrameStackObservation, NormalizeObservation, NormalizeReward

from pacbook.trajectories.dice import GlobalDice, reroll
from pacbook.trajectories.minigrid import is_minigrid, layout_of
from pacbook.trajectories.players import Located
from pacbook.trajectories.policies import Policy
from pacbook.trajectories.recording import Ending, Log, Tape, flat_copy, keeper

_BEGUN, _GOING = np.array([True]), np.array([False])


class Single:
    """One env, reset after each episode."""

    def __init__(
        self, env: gym.Env, log: Log, state: Callable[[Any], Any] | None, undo: ExitStack
    ) -> None:
        self.recorder = Recorder(env, log, log.plan.share(0, 1), log.plan.resets(), state, undo)
        self._log = log

    def play(self, policy: Policy) -> None:
        step = self.recorder.step
        while self._log.remaining:
            (observation, info), starts = self.recorder.reset(), _BEGUN
            terminated = truncated = False
            while not (terminated or truncated):
                observation, _, terminated, truncated, info = step(
                    policy(observation, info, starts)
                )
                starts = _GOING

    def masks(self, info: Any) -> Any:
        if self.recorder.has_wrapper_attr("action_masks"):
            return self.recorder.get_wrapper_attr("action_masks")()
        return mask_in(info)

    def where(self) -> str:
        return f"in episode {self.recorder.episode} of the rollout"


class Recorder(gym.Wrapper):
    """Begins and records the next of its episodes at each reset. With none left, it idles."""

    def __init__(
        self,
        env: gym.Env,
        log: Log,
        share: Iterator[int],
        resets: list[int | None],
        state: Callable[[Any], Any] | None,
        undo: ExitStack,
    ) -> None:
        super().__init__(env)
        self.episode, self._share = 0, share
        self._log, self._resets, self._pick = log, resets, state or _position(env.unwrapped)
        self._tape: Tape | None = None
        self._dice: GlobalDice | None = None
        space = env.action_space
        discrete = isinstance(space, gym.spaces.Discrete)
        self._legal = range(space.start, space.start + space.n) if discrete else None  # type: ignore[attr-defined]
        self._copy = np.array if isinstance(space, gym.spaces.Box) else flat_copy
        for layer in layers(env):
            if isinstance(layer, NormalizeObservation | NormalizeReward):
                set_until(undo, layer, "update_running_mean", False)
        hiding = NormalizeObservation if state else NormalizeObservation | FrameStackObservation
        self._seen, self._paid = _tap(env, hiding, undo), _tap(env, NormalizeReward, undo)
        self._minigrid = is_minigrid(env.unwrapped)
        self._verdict = _tap(env, gym.Wrapper, undo) if self._minigrid else None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        plan, episode = self._log.plan, next(self._share, None)
        seed = self._resets[-1 if episode is None else episode]
        if plan.controlled and seed is not None:
            with (dice := GlobalDice(seed)):
                self._idle = self.env.reset(seed=seed, options=options)
        else:
            self._idle = self.env.reset(seed=seed, options=options)
        if episode is None:
            return self._idle
        if plan.same_start:
            dice = GlobalDice(plan.condition(episode))
            reroll(layers(self.env), plan.condition(episode))
        self.episode, self._dice = episode, dice if plan.repeats > 1 else None
        first = self._seen.observation if self._seen else self._idle[0]
        first = self._pick(first) if self._pick else first
        self._keep = keeper(first)
        layout = layout_of(self.unwrapped) if self._minigrid else None
        self._tape = Tape(episode, [self._keep(first) if self._keep else first], layout=layout)
        return self._idle

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if (tape := self._tape) is None:
            return self._idle[0], 0.0, False, False, self._idle[1]
        if (legal := self._legal) is None:
            tape.actions.append(self._copy(action))
        else:
            if type(action) is not int or action not in legal:
                action = _discrete(action, legal, len(tape.actions))
            tape.actions.append(action)
        if self._dice is None:
            result = self.env.step(action)
        else:
            with self._dice:
                result = self.env.step(action)
        observation, reward, terminated, truncated, info = result
        if self._seen:
            observation = self._seen.observation
        if self._paid:
            reward = self._paid.collect()
        state = self._pick(observation) if self._pick else observation
        tape.states.append(self._keep(state) if self._keep else state)
        tape.total_reward += float(reward)
        if not (terminated or truncated or len(tape.actions) == self._log.cut_off):
            return result
        cut, won = not (terminated or truncated), None
        if self._minigrid:  # it pays only for success, though a wrapper may add a bonus
            won = terminated and float(self._verdict.reward if self._verdict else reward) > 0
        steps = len(tape.actions)
        end = Ending(observation, float(reward), bool(terminated), info, tape.total_reward, steps)
        self._log.finish(tape, end, cut, won)
        self._tape = None
        return (*result[:3], True, info) if cut else result


class _Tap(gym.Wrapper):
    """Notes what passes between two layers of an env."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.observation, info = self.env.reset(seed=seed, options=options)
        self._owed = 0.0
        return self.observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self.observation, self.reward, *_ = result = self.env.step(action)
        self._owed += float(self.reward)
        return result

    def collect(self) -> float:
        """The rewards since the last call: a wrapper further out may take several steps as one."""
        owed, self._owed = self._owed, 0.0
        return owed


def _tap(env: gym.Env, kind: Any, undo: ExitStack) -> _Tap | None:
    """A tap just inside the innermost wrapper of this kind."""
    wrappers: list[Any] = [layer for layer in layers(env) if isinstance(layer, kind)]
    if not wrappers:
        return None
    set_until(undo, wrappers[-1], "env", tap := _Tap(wrappers[-1].env))
    return tap


def layers(env: gym.Env) -> Iterator[gym.Env]:
    """The wrappers from the outside in, and then the env itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def set_until(undo: ExitStack, owner: object, name: str, value: object) -> None:
    """Set an attribute until `undo` closes."""
    old, inherited = getattr(owner, name), name not in vars(owner)
    setattr(owner, name, value)
    if inherited and name in vars(owner):
        undo.callback(delattr, owner, name)
    else:
        undo.callback(setattr, owner, name, old)


def mask_in(info: Any) -> np.ndarray:
    """The legal actions that an info reports."""
    if "action_mask" not in info:
        raise ValueError(
            "this agent takes action masks, but the env has neither action_masks() nor "
            'info["action_mask"]. Wrap it as in training, or play unmasked with '
            "lambda observation: model.predict(observation)[0]"
        )
    return np.asarray(info["action_mask"], dtype=bool)


def _position(game: Any) -> Callable[[Any], Any] | None:
    if is_minigrid(game):
        return lambda _: tuple(game.agent_pos)
    return (lambda _: game.position) if isinstance(game, Located) else None


def _discrete(action: Any, legal: range, step: int) -> int:
    """A NumPy action as the plain int that toy-text envs need for their look-ups."""
    try:
        number = action.item() if hasattr(action, "item") else action
        if number in legal:
            return int(number)
    except (ValueError, RuntimeError):  # an array, or a tensor, of several numbers
        pass
    raise ValueError(
        f"step {step}: unknown action {action!r}; the env takes {legal[0]} to {legal[-1]}"
    )

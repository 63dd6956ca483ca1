"""Playing and recording the many envs of a vector env at once."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from pacbook.trajectories.dice import GlobalDice, later_dice
from pacbook.trajectories.policies import Policy
from pacbook.trajectories.recording import Ending, Log, Tape, flat_copy, keeper
from pacbook.trajectories.single import Recorder, set_until
from pacbook.trajectories.vector import Step, Vector, part_of


class Batch:
    """A vector env of single envs in this process, each of which records itself."""

    def __init__(
        self, vector: Vector, log: Log, state: Callable[[Any], Any] | None, undo: ExitStack
    ) -> None:
        self.vector, self.log, self.size = vector, log, vector.env.num_envs
        self.masks = vector.masks
        self._shares = [log.plan.share(env, self.size) for env in range(self.size)]
        vector.freeze(undo)
        self._record(state, undo)

    def _record(self, state: Callable[[Any], Any] | None, undo: ExitStack) -> None:
        base, resets = self.vector.base, self.log.plan.resets(self.size)
        recorders = [
            Recorder(env, self.log, share, resets, state, undo)
            for env, share in zip(base.envs, self._shares, strict=True)
        ]
        set_until(undo, base, "envs", recorders)

    def play(self, policy: Policy) -> None:
        observations, info, starts = self.reset()
        while self.log.remaining:
            observations, info, starts = self.step(policy(observations, info, starts))

    def reset(self, seed: int | None = None) -> tuple[Any, Any, np.ndarray]:
        self._ended = np.zeros(self.size, dtype=bool)
        return *self.vector.reset(seed), ~self._ended

    def step(self, actions: Any) -> tuple[Any, Any, np.ndarray]:
        before = self._ended
        observations, info, self._ended = self.vector.step(self._checked(actions))
        late = self.vector.autoreset is AutoresetMode.NEXT_STEP
        return observations, info, before if late else self._ended

    def _checked(self, actions: Any) -> Any:
        if (one := self.vector.action_space.shape) is None:
            return actions
        actions, shape = np.asarray(actions), (self.size, *one)
        if actions.shape == shape:
            return actions
        if actions.squeeze().shape != tuple(length for length in shape if length != 1):
            raise ValueError(f"the agent gave actions of shape {actions.shape}, not {shape}")
        return actions.reshape(shape)

    def where(self) -> str:
        return f"in a rollout whose agent gets {self.size} observations at once, one from each env"


class SealedBatch(Batch):
    """A vector env in other processes or in arrays, recorded from the batches that it gives.

    It cannot reset one env alone. So where resets need seeds, or episodes are cut off, the envs
    play in rounds of one episode each.
    """

    def _record(self, state: Callable[[Any], Any] | None, undo: ExitStack) -> None:
        def inside(*names: str) -> bool:
            """Types do not cross between processes, so such an env is known by its attributes."""
            return self.vector.remote and all(map(self.vector.has, names))

        self._state, self._stacked = state, not state and inside("stack_size", "obs_queue")
        self._hidden = inside("agent_dir", "agent_pos", "mission") or inside("maze", "scene")
        if inside("obs_rms") or inside("return_rms"):
            raise ValueError(_out_of_reach("what these envs give before normalisation"))
        self._in_rounds = self.log.plan.controlled or self.log.max_steps is not None
        self._rounds, self._tapes = 0, dict[int, Tape]()
        self._waiting: list[int] = []
        self._dice: GlobalDice | nullcontext = nullcontext()
        if self.vector.remote:
            self.vector.reset(None)  # uses up any seeds that the user has queued
        self.vector.listen(self._begin, self._advance, undo)

    def reset(self, seed: int | None = None) -> tuple[Any, Any, np.ndarray]:
        plan, envs = self.log.plan, range(self.size)
        seed = plan.condition(0) + self._rounds // plan.repeats * self.size
        self._rounds, self._waiting = self._rounds + 1, list(envs)
        if plan.same_start and self.vector.remote:
            self.vector.set_dice([np.random.default_rng(plan.seed) for _ in envs])
            answer = super().reset()
            self.vector.set_dice([later_dice(seed + env) for env in envs])
            return answer
        if plan.repeats > 1:
            self._dice = GlobalDice(seed)
        with self._dice:
            return super().reset(seed)

    def step(self, actions: Any) -> tuple[Any, Any, np.ndarray]:
        self._actions = actions = self._checked(actions)
        with self._dice:
            answer = super().step(actions)
        over = self._in_rounds and not self._tapes and self.log.remaining
        return self.reset() if over else answer

    def _begin(self, observations: Any) -> None:
        for env in self._waiting:
            if (episode := next(self._shares[env], None)) is not None:
                self._tapes[env] = Tape(episode, [self._pick(part_of(observations, env))])
        self._waiting = []

    def _advance(self, step: Step) -> None:
        plain = isinstance(step.observations, np.ndarray) and not (self._state or self._stacked)
        states = step.observations.copy() if plain else None
        actions = self._actions.copy() if isinstance(self._actions, np.ndarray) else None
        rewards, ended = step.rewards.tolist(), step.ended.tolist()
        cut_off, over = self.log.cut_off, []
        for env, tape in self._tapes.items():
            tape.actions.append(
                flat_copy(part_of(self._actions, env)) if actions is None else actions[env]
            )
            tape.total_reward += rewards[env]
            if ended[env] or len(tape.actions) == cut_off:
                over.append(env)
            elif states is None:
                tape.states.append(self._pick(part_of(step.observations, env)))
            else:
                tape.states.append(states[env])
        for env in over:
            tape, (observation, terminated, info) = self._tapes.pop(env), step.last(env)
            tape.states.append(self._pick(observation))
            total, steps = tape.total_reward, len(tape.actions)
            end = Ending(observation, rewards[env], bool(terminated), info, total, steps)
            self.log.finish(tape, end, cut=not ended[env])
        if self._in_rounds:
            return
        if self.vector.autoreset is AutoresetMode.SAME_STEP:
            self._waiting, over = over, []
        self._begin(step.observations)
        self._waiting = over

    def _pick(self, observation: Any) -> Any:
        if self._state:
            state = self._state(observation)
        elif isinstance(observation, Mapping) and "pacman" in observation:
            state = observation["pacman"]
        elif self._hidden:
            raise ValueError(_out_of_reach("the agent's cell") + ", or choose a state=")
        else:
            state = observation
        if self._stacked and np.ndim(state) > 1:
            state = state[-1]
        return keep(state) if (keep := keeper(state)) else state


def _out_of_reach(what: str) -> str:
    return (
        f"{what} cannot be read from another process; "
        "play the same envs in a DummyVecEnv or a SyncVectorEnv"
    )

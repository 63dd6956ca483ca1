"""Calling any kind of agent in one way."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

# From the observation, the info and which envs have just begun an episode, to the action.
Policy = Callable[[Any, Any, np.ndarray], Any]


@runtime_checkable
class Predictor(Protocol):
    """A model with Stable-Baselines3's `predict`."""

    predict: Callable[..., object]


def as_policy(agent: object, deterministic: bool | None, masks: Callable[[Any], Any]) -> Policy:
    """A model or a function, given whatever its signature asks for.

    `masks` gives the legal actions from the info.
    """
    call = agent.predict if isinstance(agent, Predictor) else agent
    if not callable(call):
        raise TypeError(
            "the agent must be a pacbook agent (see pb.train), a function of the observation or "
            f"an object with predict(), not {agent!r}"
        )
    takes = _parameters(call)
    recurrent = {"state", "episode_start"} <= takes.keys()
    predicts = recurrent or call is not agent or getattr(call, "__name__", "") == "predict"
    open_ended = predicts and any(p.kind is p.VAR_KEYWORD for p in takes.values())
    if deterministic is not None and ("deterministic" in takes or open_ended):
        call = partial(call, deterministic=deterministic)
    elif deterministic:
        raise TypeError(
            "deterministic=True needs an agent that takes that argument, as predict does"
        )
    if predicts:
        return _predicting(call, recurrent, masks if "action_masks" in takes else None)
    if sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in takes.values()) == 2:
        return lambda observation, info, _: call(observation, info)
    return lambda observation, _, __: call(observation)


def model_of(agent: object) -> object:
    """The model behind `model.predict`, or the agent itself."""
    call = agent.func if isinstance(agent, partial) else agent
    return call.__self__ if inspect.ismethod(call) else call


def _predicting(
    predict: Callable[..., Any], recurrent: bool, masks: Callable[[Any], Any] | None
) -> Policy:
    memory = None

    def act(observation: Any, info: Any, starts: np.ndarray) -> Any:
        nonlocal memory
        extras = {} if masks is None else {"action_masks": masks(info)}
        if not recurrent:
            answer = predict(observation, **extras)
            return answer[0] if isinstance(answer, tuple) else answer
        memory = None if all(starts) else memory
        action, memory = predict(observation, state=memory, episode_start=starts, **extras)
        return action

    return act


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # built-ins such as table.__getitem__ may have no signature
        return {}

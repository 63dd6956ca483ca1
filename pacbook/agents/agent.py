"""An agent, and the ways to make it play."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np

from pacbook.agents import choices
from pacbook.agents.choices import Mind, decide_each, play_steps
from pacbook.agents.encodings import ENCODINGS, exits_in_words
from pacbook.agents.planner import MAX_DEPTH, new_search
from pacbook.agents.senses import atlas_of
from pacbook.agents.table import build_table, empty_table
from pacbook.io.files import PathLike, load_archive, save_archive
from pacbook.mdp import MDP
from pacbook.pacman import engine
from pacbook.pacman.env import is_plain, pacman_in
from pacbook.pacman.game import Game, game_seeds, real, whole
from pacbook.pacman.observations import Observer
from pacbook.progress import progress
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.limits import check_size

if TYPE_CHECKING:
    import pandas as pd

LABELS = {
    "random": "Random",
    "heuristic": "Heuristic",
    "q_learning": "Q-learning",
    "sarsa": "SARSA",
    "value_iteration": "Value iteration",
    "policy_iteration": "Policy iteration",
    "expectimax": "Expectimax",
    "wanderer": "Wanderer",
}
LEARNERS = ("q_learning", "sarsa", "value_iteration", "policy_iteration")
PLANNERS = ("expectimax", "wanderer")
_RULES = {"random": choices.RANDOM, "heuristic": choices.HEURISTIC}
_FORMAT = 1  # also stands for the meaning of the keys: raise it when an encoding changes
_SLICE_SECONDS = 0.1  # of compiled work between chances to interrupt


class Knowledge(NamedTuple):
    """A learned table: a row for each key, with each action's value and how often it was tried."""

    keys: np.ndarray
    q: np.ndarray
    visits: np.ndarray


class Decisions(NamedTuple):
    """What an agent does in each of several states."""

    actions: np.ndarray
    at_random: np.ndarray
    fell_back: np.ndarray
    values: np.ndarray  # [state, action]; NaN where the agent has none


@dataclass(frozen=True, eq=False, repr=False)
class Agent:
    """A Pacman player, from `pb.train` or `pb.load_agent`.

    Attributes:
        method: the name that it was trained under; `label` is the same for a figure.
        knowledge: a learner's table, keyed by `encoding`.
        model: the empirical MDP that value or policy iteration solved. It is not saved.
        fallback: "heuristic" or "random": who moves where the table has no advice: in a state
            that it has never met, or where its best action is untried
            (with the compact encoding, tried under ten times).
        epsilon: the share of moves that are replaced by a random legal one.
    """

    method: str
    epsilon: float = 0.0
    fallback: str = "heuristic"
    encoding: str = "compact"
    depth: int = 1
    wander: float = 0.0
    trained_on: dict[str, Any] = field(default_factory=dict)
    knowledge: Knowledge | None = None
    model: MDP | None = None

    def __post_init__(self) -> None:
        for name, known in (("method", LABELS), ("fallback", _RULES), ("encoding", ENCODINGS)):
            if getattr(self, name) not in tuple(known):
                raise ValueError(
                    f"unknown {name} {getattr(self, name)!r}; choose from {', '.join(known)}"
                )
        object.__setattr__(self, "epsilon", real("epsilon", self.epsilon, 0, 1))
        object.__setattr__(self, "wander", real("wander", self.wander, 0, 500))
        object.__setattr__(self, "depth", whole("depth", self.depth, 1, MAX_DEPTH))

    @property
    def label(self) -> str:
        return LABELS[self.method]

    def __repr__(self) -> str:
        notes = [self.label]
        if self.knowledge is not None:
            notes.append(f"{len(self.knowledge.keys):,} {self.encoding} states")
        names = ["depth"] * (self.method in PLANNERS) + ["wander", "epsilon"]
        notes += [f"{name} {getattr(self, name):g}" for name in names if getattr(self, name)]
        return f"Agent({', '.join(notes)})"

    def with_epsilon(self, epsilon: float) -> "Agent":
        """The same agent, but each move is a random legal one with this chance."""
        return dataclasses.replace(self, epsilon=epsilon)

    def with_fallback(self, fallback: str) -> "Agent":
        """The same agent, with "heuristic" or "random" moves where its table has no advice."""
        return dataclasses.replace(self, fallback=fallback)

    def play(self, env: gym.Env, episodes: int, seed: int) -> Trajectories | None:
        """`pb.rollout`'s compiled path; None where wrappers need the env stepped in Python."""
        game = pacman_in(env).game
        if not is_plain(env):
            return None
        mind, state = self._mind(game, seed), game.rules.start.copy()
        seeds = game_seeds(np.random.default_rng(seed), whole("episodes", episodes, 1))
        endings = np.zeros((episodes, engine.SEED), dtype=np.int64)
        chunks, done, steps, budget = [], 0, 0, 64
        with progress(description=self.label, total=episodes) as bar:
            while done < episodes:
                moves, began = np.empty((budget, 3), dtype=np.int16), time.perf_counter()
                made, finished = play_steps(
                    game.rules, state, mind, seeds[done:], moves, endings[done:]
                )
                budget *= 2 if time.perf_counter() - began < _SLICE_SECONDS else 1
                chunks.append(moves[:made])
                done, steps = done + finished, steps + made
                check_size(episodes, values=2 * steps)
                bar.update(finished)
        return _trajectories(game, np.concatenate(chunks), endings)

    def player(self, env: gym.Env, seed: int = 0) -> Callable[[], int]:
        """A function that gives the next move in this env. It reads the game itself."""
        pacman = pacman_in(env)
        mind = self._mind(pacman.game, seed)

        def next_move() -> int:
            if pacman.state[engine.WIN] or pacman.state[engine.LOSS]:
                raise gym.error.ResetNeeded("this env's game is over; call env.reset() first")
            return int(_decide(pacman.game, mind, pacman.state[None]).actions[0])

        return next_move

    def decide(self, game: Game, states: np.ndarray, seed: int = 0) -> Decisions:
        """The agent's choice in each of the engine's states."""
        return _decide(game, self._mind(game, seed), states)

    def lessons(self) -> "pd.DataFrame":
        """A compact table in words: a row for each exit of each state, most visited first."""
        import pandas as pd

        if self.knowledge is None or self.encoding != "compact":
            raise ValueError("only a learner with the compact encoding has lessons to put in words")
        keys, q, visits = self.knowledge
        rows = [
            (rank, words, q[row, column] if visits[row, column] else np.nan, visits[row, column])
            for rank, row in enumerate(np.argsort(-visits.sum(axis=1), kind="stable"))
            for column, words in enumerate(exits_in_words(int(keys[row])))
        ]
        return pd.DataFrame(rows, columns=["state", "exit", "value", "tries"])

    def check_fits(self, game: Game) -> None:
        """Refuse a game in which the table's keys would mean something else."""
        if self.encoding == "compact":
            return
        for what, value in describe(game).items():
            if value != self.trained_on.get(what):
                was, now = self.trained_on.get(what), value
                detail = "another maze" if what == "maze" else f"{what}={was}, not {now}"
                raise ValueError(
                    f"this agent does not fit the game: its {self.encoding} table was learned "
                    f"with {detail}. Only the compact encoding carries over to other games"
                )

    def save(self, path: PathLike) -> None:
        """Write one versioned .npz file, which `pb.load_agent` reads."""
        details = {k: v for k, v in vars(self).items() if k not in ("knowledge", "model")}
        arrays = {} if self.knowledge is None else self.knowledge._asdict()
        save_archive(path, "agent", _FORMAT, details, arrays)

    def _mind(self, game: Game, seed: int) -> Mind:
        self.check_fits(game)
        atlas, compact = atlas_of(game.maze), self.encoding == "compact"
        kind = choices.PLANNER if self.method in PLANNERS else choices.TABLE
        return Mind(
            _RULES.get(self.method, kind),
            _RULES[self.fallback],
            compact,
            self.epsilon,
            whole("seed", seed, 0) % 2**62,
            atlas,
            Observer(game, "raw" if compact else self.encoding).view,
            empty_table() if self.knowledge is None else build_table(*self.knowledge),
            new_search(game.rules, atlas, self.depth, self.wander),
            np.zeros(engine.ACTIONS),
        )


def describe(game: Game) -> dict[str, Any]:
    """What gives the keys of an observation mode their meaning."""
    return {"maze": str(game.maze), "ghosts": len(game.homes), "scared_steps": game.scared_steps}


def load_agent(path: PathLike, env: gym.Env | None = None) -> Agent:
    """Read a saved agent. Given `env`, refuse now, not at the first move, if it does not fit."""
    details, arrays = load_archive(path, "agent", _FORMAT)
    try:
        agent = Agent(**details, knowledge=Knowledge(**arrays) if arrays else None)
        if (agent.knowledge is None) == (agent.method in LEARNERS):
            raise ValueError("its table does not match its method")
        if agent.knowledge is not None:
            keys, q, visits = agent.knowledge
            if not q.shape == visits.shape == (*np.unique(keys).shape, engine.ACTIONS):
                raise ValueError("its table's arrays do not match")
            if not (np.isfinite(q).all() and keys.dtype == visits.dtype == np.int64):
                raise ValueError("its table holds values that training cannot produce")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: a damaged agent: {error}") from error
    if env is not None:
        agent.check_fits(pacman_in(env).game)
    return agent


def _decide(game: Game, mind: Mind, states: np.ndarray) -> Decisions:
    made = np.empty((len(states), 3), dtype=np.int64)
    values = np.empty((len(states), engine.ACTIONS))
    for start in range(0, len(states), 256):  # in slices, so that an interrupt is heard
        rows = slice(start, start + 256)
        decide_each(game.rules, states[rows], mind, made[rows], values[rows])
    return Decisions(
        made[:, 0], made[:, 1] > 0, made[:, 2] > 0, np.where(np.isinf(values), np.nan, values)
    )


def _trajectories(game: Game, moves: np.ndarray, endings: np.ndarray) -> Trajectories:
    ends = endings[:, engine.TIME].cumsum()
    starts = ends - endings[:, engine.TIME]
    cells = game.places.take(np.insert(moves[:, 2], starts, game.numbers[game.maze.pacman]), axis=0)
    actions = moves[:, 0].astype(np.int64)
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    return Trajectories(
        [cells[start + row : end + row + 1] for row, (start, end) in enumerate(spans)],
        [actions[start:end] for start, end in spans],
        returns=(endings * game.rules.rewards).sum(axis=1),
        scores=endings[:, : len(engine.POINTS)] @ engine.POINTS,
        wins=endings[:, engine.WIN] > 0,
        fallback_moves=np.add.reduceat(moves[:, 1], starts, dtype=np.int64),
    )

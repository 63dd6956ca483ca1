"""An agent: what it knows, how it plays, and its file."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from pacbook.agents import playing
from pacbook.agents.encodings import ENCODINGS, encoding_of, in_words
from pacbook.agents.expectimax import MAX_DEPTH, new_search
from pacbook.agents.features import paths_of
from pacbook.agents.playing import Decisions, Policy
from pacbook.agents.table import NO_KNOWLEDGE, UNREAD, Greedy, Knowledge, build_table
from pacbook.checks import whole, within
from pacbook.io.files import PathLike, load_archive, save_archive
from pacbook.mdp import MDP
from pacbook.pacman.engine import ACTIONS, LOSS, WIN
from pacbook.pacman.env import game_of, is_plain, pacman_in
from pacbook.pacman.game import Game, seeds_of_resets
from pacbook.pacman.observations import MODES
from pacbook.seeds import Seed, seed_number
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.players import Player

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
FALLBACKS = ("heuristic", "random")
ENOUGH_TRIES = 10  # a compact key covers many states, so a few lucky tries prove little
_FORMAT = 2  # also stands for the meaning of the keys: raise it when an encoding changes


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Player):
    """A Pacman player, from `pb.train` or `pb.load_agent`.

    The random player and the wanderer have dice of their own, and so has any agent with an
    `epsilon` or a random fallback. The others are deterministic: a tie goes to the first action.

    Attributes:
        method: The name that it was trained under.
        epsilon: The share of moves that are replaced by a random legal one.
        fallback: "heuristic" or "random": who moves where the table has no advice. That is in a
            state never met, or where the best action is untried (with the compact and safe_steps
            keys, tried under ten times).
        encoding: The table's key.
        depth, wander: A planner's settings.
        trained_on: The maze, ghosts and scared_steps of a learner's training games.
        knowledge: A learner's table: `keys`, and by [key, column] `q` and `visits`.
        model: The empirical MDP that value or policy iteration solved. It is not saved.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0")
        >>> pb.train("heuristic", env).with_epsilon(0.1)
        Agent(Heuristic, epsilon 0.1)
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
        for name, known in (("method", LABELS), ("fallback", FALLBACKS), ("encoding", ENCODINGS)):
            if getattr(self, name) not in tuple(known):
                raise ValueError(
                    f"unknown {name} {getattr(self, name)!r}; choose from {', '.join(known)}"
                )
        for name, most in (("epsilon", 1), ("wander", 500)):
            within(name, getattr(self, name), 0, most)
            object.__setattr__(self, name, float(getattr(self, name)))
        object.__setattr__(self, "depth", whole("depth", self.depth, 1, MAX_DEPTH))

    @property
    def label(self) -> str:
        """The method's name in a figure."""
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

    def play(
        self,
        env: gym.Env,
        resets: Sequence[int | None],
        seeds: Sequence[int],
        max_steps: int | None,
    ) -> Trajectories | None:
        """`pb.rollout`'s compiled path; None where wrappers need the env stepped in Python."""
        if not is_plain(env):
            return None
        game = game_of(env).cut_off(max_steps)
        own = (np.array(seeds, dtype=np.uint64) % 2**62).astype(np.int64)
        both = np.stack([seeds_of_resets(resets), own], axis=1)
        return playing.play(game, *self._policy(game), both, self.label)

    def player(self, env: gym.Env, seed: Seed = 0) -> Callable[[], int]:
        """A function that gives the next move in this env. It reads the game itself."""
        pacman = pacman_in(env)
        own = *self._policy(pacman.game), seed_number(seed) % 2**62

        def next_move() -> int:
            if pacman.state[WIN] or pacman.state[LOSS]:
                raise gym.error.ResetNeeded("this env's game is over; call env.reset() first")
            return int(playing.decide(pacman.game, *own, pacman.state[None]).actions[0])

        return next_move

    def decide(self, game: Game, states: np.ndarray, seed: Seed = 0) -> Decisions:
        """The agent's choice in each of the engine's states."""
        return playing.decide(game, *self._policy(game), seed_number(seed) % 2**62, states)

    def lessons(self) -> "pd.DataFrame":
        """A compact table in words: a row for each choice in each state, most visited first."""
        import pandas as pd

        if self.knowledge is None or self.encoding in MODES:
            raise ValueError("only a learner with the compact encoding has lessons to put in words")
        keys, q, visits = self.knowledge
        rows = [
            (rank, words, q[row, column] if visits[row, column] else np.nan, visits[row, column])
            for rank, row in enumerate(np.argsort(-visits.sum(axis=1), kind="stable"))
            for column, words in in_words(self.encoding, int(keys[row])).items()
        ]
        return pd.DataFrame(rows, columns=["state", "exit", "value", "tries"])

    def check_fits(self, game: Game) -> None:
        """Refuse a game in which the table's keys would mean something else."""
        if self.encoding not in MODES:
            return
        for what, value in describe(game).items():
            if value != self.trained_on.get(what):
                was, now = self.trained_on.get(what), value
                detail = "another maze" if what == "maze" else f"{what}={was}, not {now}"
                raise ValueError(
                    f"this agent does not fit the game: its {self.encoding} table was learned "
                    f"with {detail}. The compact encoding carries over to other games"
                )

    def save(self, path: PathLike) -> None:
        """Write one versioned .npz file, which `pb.load_agent` reads."""
        details = {k: v for k, v in vars(self).items() if k not in ("knowledge", "model")}
        details["format"] = _FORMAT
        arrays = {} if self.knowledge is None else self.knowledge._asdict()
        save_archive(path, "agent", _FORMAT, details, arrays)

    def _policy(self, game: Game) -> tuple[Policy, float]:
        """What chooses the moves, and the share of them that are random instead."""
        self.check_fits(game)
        paths = paths_of(game.maze)
        if self.method in PLANNERS:
            return new_search(game, self.depth, self.wander), self.epsilon
        if self.method not in LEARNERS:
            return paths, 1.0 if self.method == "random" else self.epsilon
        table, key = build_table(self.knowledge or NO_KNOWLEDGE), encoding_of(game, self.encoding)
        tries = 1 if self.encoding in MODES else ENOUGH_TRIES
        advice = np.full(len(table.keys), UNREAD, dtype=np.int8)
        return Greedy(table, key, paths, advice, tries, self.fallback == "heuristic"), self.epsilon


def describe(game: Game) -> dict[str, Any]:
    """What gives the keys of an observation mode their meaning."""
    return {"maze": str(game.maze), "ghosts": len(game.homes), "scared_steps": game.scared_steps}


def load_agent(path: PathLike, env: gym.Env | None = None) -> Agent:
    """Read an agent that `Agent.save` wrote.

    Args:
        path: The .npz file.
        env: If given, an agent that does not fit its game is refused now, not at the first move.

    Returns:
        The agent, which plays as it did when it was saved.

    Example:
        >>> pb.train("expectimax", gym.make("pacbook/Pacman-v0"), depth=2).save("agent.npz")
        >>> pb.load_agent("agent.npz")
        Agent(Expectimax, depth 2)
    """
    details, arrays = load_archive(path, "agent", _FORMAT)
    if details.pop("format", 1) == 1 and arrays and details.get("encoding") == "compact":
        details["encoding"] = "safe_steps"  # which format 1 called compact
    try:
        agent = Agent(**details, knowledge=Knowledge(**arrays) if arrays else None)
        if (agent.knowledge is None) == (agent.method in LEARNERS):
            raise ValueError("its table does not match its method")
        if agent.knowledge is not None:
            keys, q, visits = agent.knowledge
            if not q.shape == visits.shape == (*np.unique(keys).shape, ACTIONS):
                raise ValueError("its table's arrays do not match")
            if not (np.isfinite(q).all() and keys.dtype == visits.dtype == np.int64):
                raise ValueError("its table holds values that training cannot produce")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: a damaged agent: {error}") from error
    if env is not None:
        agent.check_fits(pacman_in(env).game)
    return agent

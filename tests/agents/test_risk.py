from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.agents.features import paths_of
from pacbook.agents.replays import engine_states
from pacbook.agents.risk import CERTAIN, HORIZON, assess, risks_of
from pacbook.pacman import Maze, engine
from pacbook.pacman.game import MOVES

ALLEY = Maze.parse("%%%%%%%\n%G  %.%\n% % % %\n%G  P %\n%%%%%%%")


@engine.kernel
def assessed(rules, paths, risks, state):
    assess(rules, paths, risks, state)


@cache
def ways(cell):
    steps = [((cell[0] + x, cell[1] + y), move) for move, (x, y) in enumerate(MOVES.tolist())]
    return [step for step in steps if not ALLEY.walls[step[0]]]


@cache
def caught(pacman, ghosts, steps):
    """Pacman has just moved. He flees as well as he can, by plain recursion on the rules."""
    if steps == 0:
        return 0
    if any(cell == pacman for cell, _ in ghosts):
        return 1
    options = [
        [way for way in ways(cell)[:-1] if way[1] != heading ^ 1] or ways(cell)[:-1]
        for cell, heading in ghosts
    ]
    chances = [
        any(cell == pacman for cell, _ in moved)
        or min(caught(cell, moved, steps - 1) for cell, _ in ways(pacman))
        for moved in product(*options)
    ]
    return sum(chances) / len(chances)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_risks_equal_a_brute_force_search(count):
    env = gym.make("pacbook/Pacman-v0", layout=ALLEY, ghosts=count, max_steps=12)
    game, answers = env.unwrapped.game, []
    risks = risks_of(game)
    for states in engine_states(env, pb.train("random", env), 25, 0).states:
        for state in states[:-1]:
            scene = game.scene(state)
            cells = map(tuple, scene.ghosts.astype(int).tolist())
            ghosts = tuple(zip(cells, scene.headings.tolist(), strict=True))
            assessed(game.rules, paths_of(ALLEY), risks, state)
            for cell, move in ways(scene.pacman):
                answers.append(caught(cell, ghosts, HORIZON))
                assert abs(risks.of_moves[move] - CERTAIN * np.sqrt(answers[-1])) <= 1
    assert len(set(answers)) > 2 * count


def test_ghosts_that_cannot_move_or_reach_pacman_are_no_risk():
    maze = Maze.parse("%%%%%%%%%%\n%P .%G%G %\n%%%%%%%%%%")
    env = gym.make("pacbook/Pacman-v0", layout=maze)
    lessons = pb.train("q_learning", env, episodes=100).lessons()
    assert lessons["exit"].str.startswith("safe").all()

import gymnasium as gym
import numpy as np

import pacbook as pb
from pacbook.agents.features import paths_of
from pacbook.agents.replays import engine_states
from pacbook.agents.safe_steps import SIGHT, doubtful_exits, safe_steps, threats_of
from pacbook.pacman import Maze, engine
from pacbook.pacman.game import MOVES

PACMAN = "pacbook/Pacman-v0"


def test_safe_steps_equal_a_brute_force_search():
    @engine.kernel
    def measured(rules, paths, threats, state, move):
        wary = doubtful_exits(rules, paths, threats, state) >> move & 1
        return safe_steps(rules, threats, state[engine.PACMAN], move) if wary else SIGHT

    maze = Maze.parse(str(Maze.load("small")).replace("o", " "))
    env = gym.make(PACMAN, layout=maze)
    game = env.unwrapped.game

    def onward(cell, heading):
        ways = [(tuple(cell + MOVES[move]), move) for move in range(4)]
        ways = [way for way in ways if not maze.walls[way[0]]]
        return [way for way in ways if way[1] != heading ^ 1] or ways

    def expected(scene, move):
        ghosts = set(zip(map(tuple, scene.ghosts.astype(int)), scene.headings, strict=True))
        walks = {(tuple(scene.pacman + MOVES[move]), move)}
        for steps in range(SIGHT):
            moved = {way for ghost in ghosts for way in onward(*ghost)}
            walks = {walk for walk in walks if walk[0] not in {cell for cell, _ in ghosts | moved}}
            if not walks:
                return steps
            ghosts, walks = moved, {way for walk in walks for way in onward(*walk)}
        return SIGHT

    answers = set()
    for state in np.concatenate(engine_states(env, pb.train("heuristic", env), 4, 0).states):
        scene = game.scene(state)
        for _, move in onward(scene.pacman, 4) if scene.food.sum() > 1 else ():
            answers.add(answer := expected(scene, move))
            assert measured(game.rules, paths_of(maze), threats_of(maze), state, move) == answer
    assert answers == set(range(SIGHT + 1))

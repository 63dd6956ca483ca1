import copy
import io
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from PIL import Image

import pacbook as pb
from pacbook.pacman import MODES
from pacbook.pacman.engine import EAST, STOP

PACMAN = "pacbook/Pacman-v0"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("settings", [{}, {"layout": "medium", "ghosts": 0}, {"layout": "tiny"}])
def test_check_env_passes_without_warnings(mode, settings):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(PACMAN, observation=mode, **settings).unwrapped)


def moments(mode):
    env = gym.make(PACMAN, layout="medium", observation=mode)
    policy = pb.train("expectimax", env).player(env)
    observation, _ = env.reset(seed=1)
    while not env.unwrapped.scene.outcome:
        assert observation in env.observation_space
        assert tuple(observation["pacman"]) == env.unwrapped.position
        scene = env.unwrapped.scene
        yield env.unwrapped.maze, scene, np.floor(scene.ghosts + 0.5).astype(int), observation
        observation = env.step(policy())[0]


def test_raw_shows_the_scene():
    for maze, scene, _, seen in list(moments("raw")):
        assert (seen["walls"] == maze.walls).all() and (seen["food"] == scene.food).all()
        assert (seen["capsules"] == scene.capsules).all() and seen["steps"] == scene.steps
        assert (seen["ghosts"] == np.c_[scene.ghosts, scene.headings, scene.scared]).all()


def test_chunks_and_local_maps():
    for maze, scene, ghosts, seen in moments("chunked_food"):
        assert {*map(tuple, np.argwhere(seen["chunks"]))} == {
            *map(tuple, np.argwhere(scene.food) // 4)
        }
        maps = np.stack([maze.walls, scene.food, scene.capsules, *[0 * maze.walls] * 2])
        maps[3 + (scene.scared > 0), *ghosts.T] = 1
        padded = [np.pad(grid, 2, constant_values=k == 0) for k, grid in enumerate(maps)]
        x, y = scene.pacman
        assert (seen["local"] == np.stack(padded)[:, x : x + 5, y : y + 5]).all()


def test_the_bitmask_has_a_bit_for_each_pellet():
    for maze, scene, ghosts, seen in moments("food_bitmask"):
        assert (seen["food"] == scene.food[maze.food]).all() and (seen["ghosts"] == ghosts).all()
        assert (seen["scared"] == (scene.scared > 0)).all()


def test_buckets_go_by_maze_distance():
    reach = pb.time_to_reach(pb.pacman.Maze.load("medium"))
    steps = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (0, 0)])

    def nearest(cell, targets):
        return min(reach(tuple(cell), tuple(target)) for target in targets)

    for _, scene, ghosts, seen in list(moments("bitmask_distance_buckets"))[::7]:
        for name, targets in (("food", np.argwhere(scene.food)), ("ghost", ghosts)):
            (bucket, move), distance = seen[f"nearest_{name}"][:2], nearest(scene.pacman, targets)
            assert bucket == np.searchsorted([1, 2, 4, 8], distance)
            if name == "food" or 0 < distance <= 8:
                assert nearest(scene.pacman + steps[move], targets) == distance - 1


def test_the_largest_maze_plays_in_every_mode():
    rows = ["%" * 256, "%PG" + "." * 252 + "%", *["%" + "." * 254 + "%"] * 253, "%" * 256]
    maze = pb.pacman.Maze.parse("\n".join(rows))
    for mode in MODES:
        env = gym.make(PACMAN, layout=maze, observation=mode)
        env.reset(seed=0)
        assert env.step(1)[0] in env.observation_space
    with pytest.raises(ValueError, match="built-in agents: 64,516 is past the limit"):
        pb.train("heuristic", env)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"observation": "pixels"}, "unknown observation 'pixels'"),
        ({"ghosts": -1}, "ghosts must be"),
        ({"max_steps": 0}, "max_steps must be"),
        ({"rewards": {"pellet": 1}}, "unknown reward 'pellet'"),
        ({"rewards": {"food": float("nan")}}, "food must be a finite number"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make(PACMAN, **settings)


def test_asking_for_more_ghosts_than_the_maze_has_warns():
    with pytest.warns(UserWarning, match="tiny has only 1"):
        gym.make(PACMAN, layout="tiny", ghosts=2)


def test_actions_are_checked(drawn):
    env = drawn("%%%%%", "%P .%", "%%%%%")
    for action in (5, -1, 1.5, "East", None, np.array([1, 2])):
        with pytest.raises(ValueError, match="unknown action"):
            env.unwrapped.step(action)
    assert env.step(np.int8(EAST))[4]["action_mask"].tolist() == [0, 0, 1, 1, 1]
    assert env.step(np.array([EAST]))[2]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(STOP)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike_and_apart(clone):
    env = gym.make(PACMAN)
    env.reset(seed=3)
    env.step(EAST)
    other = clone(env)
    ahead = [other.step(EAST) for _ in range(3)]
    assert data_equivalence(ahead, [env.step(EAST) for _ in range(3)])


def test_a_users_policy_plays():
    def eastwards(observation, info):
        return EAST if info["action_mask"][EAST] else STOP

    runs = pb.rollout(gym.make(PACMAN, ghosts=0, max_steps=12), eastwards, 1)
    assert runs.states[0][-1].tolist() == [19, 1] and runs.scores[0] == 80 - 12


@pytest.mark.parametrize("mode", MODES)
def test_the_vector_env_equals_gymnasiums_own(mode):
    settings = {"observation": mode, "max_steps": 25}
    ours = gym.make_vec(PACMAN, 5, **settings)
    theirs = gym.make_vec(PACMAN, 5, vectorization_mode="sync", **settings)
    assert type(ours).__name__ == "PacmanVectorEnv"
    assert ours.observation_space == theirs.observation_space
    assert data_equivalence(ours.reset(seed=4), theirs.reset(seed=4))
    for actions in np.random.default_rng(0).integers(5, size=(120, 5)):
        assert data_equivalence(ours.step(actions), theirs.step(actions))
    mask = np.array([True, False, False, True, False])
    ours_reset, theirs_reset = (env.reset(options={"reset_mask": mask}) for env in (ours, theirs))
    assert data_equivalence(ours_reset[0], theirs_reset[0])
    assert data_equivalence(ours.step(actions), theirs.step(actions))
    with pytest.raises(ValueError, match="unknown action 7"):
        ours.step([0, 1, 7, 0, 0])


def test_text_rendering_is_the_maze_and_the_score(drawn):
    env = drawn("%%%%%%%%", "%.Po  G%", "%%%%%%%%", render_mode="ansi")
    env.step(EAST)
    assert env.render() == "%%%%%%%%\n%. P  g%\n%%%%%%%%\nscore -1   step 1\n"


def test_pictures_put_pacman_in_his_cell(drawn):
    env = drawn("%%%%%", "%.%G%", "%  P%", "%%%%%", render_mode="rgb_array")
    rows, columns = (env.render() == (255, 225, 0)).all(axis=2).nonzero()
    assert {*(columns // 24)} == {3} and {*(rows // 24)} == {2}


def test_a_gif_has_a_frame_for_each_scene():
    env = gym.make(PACMAN, layout="tiny")
    replay = pb.agents.replay(env, pb.train("expectimax", env))
    assert Image.open(io.BytesIO(replay.gif())).n_frames == len(replay.actions) + 1


def test_action_masks_are_those_of_the_info():
    env, envs = gym.make(PACMAN), gym.make_vec(PACMAN, 3)
    env.reset(seed=0), envs.reset(seed=0)
    for action in (EAST, EAST, EAST, 0, 3):
        info, (seen, *_, infos) = env.step(action)[4], envs.step([action, STOP, 3])
        assert env.get_wrapper_attr("action_masks")().tolist() == info["action_mask"].tolist()
        assert np.array_equal(envs.action_masks(), infos["action_mask"])
        assert np.array_equal(envs.positions, seen["pacman"])


def test_a_new_generator_gives_the_game_in_play_new_dice():
    def ghosts(dice):
        env = gym.make(PACMAN, layout="medium")
        env.reset(seed=0)
        env.unwrapped.np_random = np.random.default_rng(dice)
        return np.array([env.step(STOP)[0]["ghosts"] for _ in range(5)]).tobytes()

    assert ghosts(1) == ghosts(1) and len(set(map(ghosts, range(12)))) > 2


def test_the_vector_env_ends_games_at_the_sooner_limit():
    for limits in ((3, 7), (7, 3)):
        envs = gym.make_vec(PACMAN, 1, ghosts=0, max_steps=limits[0], max_episode_steps=limits[1])
        envs.reset()
        assert [envs.step([STOP])[3][0] for _ in range(3)] == [False, False, True]

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import pacbook as pb
from pacbook import irl

CLEAN = "demonstration,step,cell,action\n1,0,D7,DOWN\n1,1,C7,LEFT\n2,0,E2,DOWN\n"
PAIRS = [[("D7", "DOWN"), ("C7", "LEFT")], [("E2", "DOWN")]]


@pytest.fixture(scope="module")
def world():
    return irl.GridWorld.load()


@pytest.fixture
def read(tmp_path, world):
    def read(text, where=world, **columns):
        (tmp_path / "d.csv").write_bytes(text.encode())
        return irl.read_demonstrations(tmp_path / "d.csv", where, columns)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy tutor\r\n\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n").title(),
        " Episode , Step, Cell, Action\n2,0,e2,down \n\n1,1,c7,1\n1,0,d7,2\n",
        "episode,x,y,action\n1,6,3,DOWN\n1,6,2,LEFT\n1,5,2,\n2,1,4,DOWN\n2,1,3,\n",
        'demo,cell,move\na,"(6, 3)",DOWN\na,"(6, 2)",LEFT\nb,"(1, 4)",DOWN\n',
        "episode,state,action\n1,51,2\n1,50,1\n2,12,2\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert [list(demo) for demo in read(text)] == PAIRS


def test_a_data_frame(world):
    frame = pd.DataFrame(PAIRS[0], columns=["cell", "action"])
    assert list(irl.read_demonstrations(frame, world)[0]) == PAIRS[0]


def test_rows_from_several_maps(read, world):
    other = irl.GridWorld.random()
    found = read("map,cell,action\nb,B2,UP\na,D7,DOWN\n", {"a": world, "b": other})
    assert [demo.world for demo in found] == [other, world]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("LEFT", "WEST"), "line 3: unknown action 'WEST': use UP, LEFT"),
        (CLEAN.replace("C7", "C9"), "line 3: 'C9' is not a cell"),
        (CLEAN.replace("C7", ""), "line 3: cell is missing"),
        (CLEAN.replace("LEFT", ""), "line 3: action is missing"),
        (CLEAN.replace("1,1,", "1,0,"), "line 3: episode 1 repeats step 0 of line 2"),
        ("cell,action\n", "no demonstrations"),
        ("cell,action\n7,UP\n", "'7' is not a cell"),
        ("cell\nD7\n", "no action column"),
        ("step,action\n0,UP\n", "no state column"),
        ("map,cell,action\na,D7,UP\nb,D7,UP\n", "pass a dict of worlds"),
    ],
)
def test_bad_tables_name_the_cause_and_the_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def walk(world, steps, seed):
    """A random walker's log, which starts again after a terminal cell without logging it."""
    rng, moves = np.random.default_rng(seed), world.mdp.transitions.toarray()
    state, rows = world.start, []
    for action in rng.integers(4, size=steps):
        rows.append((0, state, action))
        state = rng.choice(world.mdp.states, p=moves[state * 4 + action])
        state = world.start if world.mdp.terminal[state] else state
    return pd.DataFrame(rows, columns=["episode", "state", "action"])


def yard(slip):
    return irl.GridWorld.parse(f"features: t tea\nslip: {slip}\n. . . t!\n. . . .\n. @ . t!")


@pytest.mark.parametrize("slip", [0, 0.1, 1 / 3])
def test_true_walks_are_accepted_with_their_restarts(slip):
    world = yard(slip)
    for seed in range(8):
        log = walk(world, 10 + 40 * seed, seed)
        assert irl.read_demonstrations(log, world)[0].actions.tolist() == log.action.tolist()


@pytest.mark.parametrize("slip", [0, 0.1])
def test_gymnasiums_numbering_is_named_even_where_it_looks_like_slips(slip):
    log = walk(yard(0), 60, 0)
    log["action"] = (log.action - 1) % 4
    with pytest.raises(ValueError, match=r"row \d: .*0=LEFT, 1=DOWN, 2=RIGHT, 3=UP, as in Gymn"):
        irl.read_demonstrations(log, yard(slip))


def test_the_first_impossible_step_is_named(read):
    with pytest.raises(
        ValueError, match=r"line 3: LEFT cannot lead from C7 to H1\. No action does"
    ):
        read("episode,cell,action\n0,D7,DOWN\n0,C7,LEFT\n0,H1,UP\n0,B2,UP")
    with pytest.raises(ValueError, match=r"line 2: UP cannot lead from D7 to C7\. Is the action"):
        read("episode,cell,action\n0,D7,UP\n0,C7,LEFT")


def test_a_logged_terminal_cell_may_be_followed_by_any_start(read):
    assert len(read("episode,cell,action\n0,B1,DOWN\n0,A1,UP\n0,H8,LEFT")[0]) == 3


def test_rows_without_episodes_are_independent_choices(read):
    pairs = [("D7", "UP"), ("H1", "LEFT")]
    assert list(read("cell,action\nD7,UP\nH1,LEFT")[0]) == pairs
    assert list(read("step,cell,action\n0,D7,UP\n1,H1,LEFT")[0]) == pairs
    assert list(read("demo,cell,action\n0,D7,UP\n0,H1,LEFT", episode=None)[0]) == pairs


@pytest.mark.parametrize(
    "text",
    [
        "traj_id,obs,act\n0,51,2\n0,50,1\n0,42,",
        "traj_id,obs,act\n0,51,2\n0,50,1\n0,42,-1",
        "traj_id,obs,act\n0,51,\n0,50,2\n0,42,1",
        "obs,action,next_obs,done\n51,2,50,0\n50,1,42,1",
        "X,episode,x,y,action\n1,0,6,3,DOWN\n2,0,6,2,LEFT\n3,0,5,2,NA",
    ],
)
def test_any_log_of_trajectories_is_one_of_demonstrations(text, read):
    (demo,) = read(text)
    assert (list(demo), demo.next_states.tolist()) == (PAIRS[0], [50, 42])


def test_saved_trajectories_are_demonstrations(tmp_path):
    env = gym.make("FrozenLake-v1")
    lake = irl.toy_text_world(env, {"hole": env.unwrapped.desc == b"H"})
    runs = pb.rollout(env, lambda state: state % 4, episodes=20, seed=0)
    for name in ("runs.csv", "runs.parquet", "runs.npz"):
        runs.save(tmp_path / name)
        demos = irl.read_demonstrations(tmp_path / name, lake)
        assert [demo.next_states.tolist() for demo in demos] == [s[1:].tolist() for s in runs]


def test_a_walk_of_states_alone_leaves_out_its_restarts(read):
    (demo,) = read("episode,cell\n0,C1\n0,B1\n0,A1\n0,B1\n0,H8\n0,H7")
    assert [state for state, _ in demo] == ["C1", "B1", "H8"]
    assert [demo.world.state_label(state) for state in demo.next_states] == ["B1", "A1", "H7"]
    with pytest.raises(ValueError, match="line 2: the walk cannot lead from D7 to H1"):
        read("episode,cell\n0,D7\n0,H1")

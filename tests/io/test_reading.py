import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacbook as pb

HEADER = "episode,step,x,y,action,reward,success"
ROWS = [
    "2,0,1,1,0,-0.5,no",
    "2,1,1,2,2,10.25,no",
    "2,2,2,2,,,yes",
    "10,0,1,1,3,-1,no",
    "10,1,0,1,,,no",
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
EXPECTED = {
    "states": [[[1, 1], [1, 2], [2, 2]], [[1, 1], [0, 1]]],
    "actions": [[0, 2], [3]],
    "returns": [9.75, -1],
    "wins": [True, False],
    "names": ["2", "10"],
}


def contents(runs):
    return {name: [v.tolist() for v in column] for name, column in runs.recorded().items()}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "runs.csv"

    def read(text, **columns):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return contents(pb.read_trajectories(path, columns))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Résumé\n" + CLEAN).encode("cp1252"),
        "# " + CLEAN.replace(",,,", ",NA,NA,").replace(",", "   "),
        "Steps of one agent in each episode\n" + CLEAN + "# the end\n",
        "\n".join(f"{i or 'X'},{row}" for i, row in enumerate([HEADER, *ROWS])),
        CLEAN.replace("10.25", "np.float64(10.25)").replace("yes", "np.True_"),
        CLEAN.replace("10.25", "tensor([10.25])").replace("-0.5", "[-0.5]").replace("-1", "[-1]"),
        CLEAN.replace(",", " , ").replace("\n", "  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-0.5", '"−0,5"').replace("10.25", '"10,25"'),
        CLEAN.replace(HEADER, " Episode ID,STEP,X,Y,Action,Rewards,Is Success"),
        CLEAN.replace("\n", "\n\n  \n,,,,,,\n"),
        'Agent, 5" board: one step a row\n\n' + CLEAN,
        CLEAN.replace(",,,", ",NA,NaN,").replace("yes", "TRUE").replace("no", "0"),
        "\n".join([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
        "\n".join(f"{i or ''},{row}" for i, row in enumerate([HEADER, *ROWS])),
    ],
)
def test_a_table_as_people_save_it(text, read):
    assert read(text) == EXPECTED


@given(rows=st.permutations(ROWS))
def test_row_order_does_not_matter(rows, read):
    assert read("\n".join([HEADER, *rows])) == EXPECTED


@given(
    text=st.text("0123,;\t\n\r \"'.-e()x\0é", max_size=60),
    header=st.sampled_from(["", "episode,step,state\n", HEADER + "\n"]),
)
def test_any_text_is_read_or_refused_by_name(text, header, read):
    try:
        assert read(header + text)["states"]
    except ValueError as error:
        assert "runs.csv" in str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no trajectories"),
        ("1,0,3\n1,1,4", "no header names a known column"),
        ("run,step,state\n1,0,3", "no episode column; its columns are run, step, state"),
        ("episode,step,reward\n1,0,3", "no state column"),
        ("episode,step,x,X\n1,0,3,4", "two columns are called 'x'"),
        ("title\n\n" + CLEAN.replace("2,1,1,2", "\n2,1,,2"), "line 6: x is missing"),
        (CLEAN.replace("2,1,1,2", ",1,1,2"), "line 3: episode is missing"),
        (CLEAN.replace("2,1,1,2", "2,1,l,2"), "line 3: x 'l' is not a number"),
        (CLEAN.replace("2,1,1,2", "2,1,inf,2"), "line 3: x 'inf' is not finite"),
        (CLEAN.replace("2,10.25", ",10.25"), "line 3: action is missing"),
        (CLEAN.replace("10.25", ""), "line 3: reward is missing"),
        (CLEAN.replace("10.25", "10,25"), "line 3: 8 values under 7 headers"),
        (CLEAN.replace("10.25", '"1,250"').replace("-0.5", "1"), "line 3: .*thousands or decimals"),
        (CLEAN.replace("yes", "maybe"), "line 4: success 'maybe' is neither"),
        (CLEAN.replace("2,2,2,2", "2,1,2,2"), "line 4: episode 2 repeats step 1 of line 3"),
        (CLEAN.replace("2,2,2,2", "2,3,2,2"), "line 4: episode 2 jumps from step 1 to 3"),
        (CLEAN.replace("2,1,1,2", '2,1,"1,2'), "line 3: a quotation mark"),
        ('episode,step,state,note\n1,0,3,"oops\n1,1,4,\n1,2,5,\n', "line 2: a quotation mark"),
        (CLEAN + "Total,4,5,7,,,no", "line 7: a lone step 4"),
        ("episode,step,x,y\n0,0,1,\n0,1,2,", "line 2: y is missing"),
        ("episode,obs\n0,{'at': array([1.5])}", "line 2: .* printed numbers among text"),
        (CLEAN[:-8], "line 6: y is missing"),
        ('episode,step,state\n1,0,"(1, 2)"\n1,1,"(1, 2, 3)"', "line 3: .* is not 2 numbers"),
        ('episode,step,state\n1,0,"3,1"\n1,1,"3,10"', "line 2: .*a cell or a decimal"),
        ("episode;step;x;y;reward\n0;0;1,5;1;1.000\n0;1;2;1;-1", "line 2: .*thousands or decimals"),
        ("episode,step,x,y,next_state\n0,0,1,1,4", "does not match the state"),
        ("agent,episode,step,state\nbob,0,0,1\nBob,0,1,2", "line 3: step 1 carries on"),
        (CLEAN.replace("2,0,1,1", "2a,0,1,1"), "line 3: step 1 carries on"),
        ("episode,step,state\n0,0,[1. 2. ... 9.]", "line 2: .* was cut short"),
        ('episode,step,state\n0,0,"tensor([1., ..., 9.])"', "line 2: .* was cut short"),
        ('episode,step,state\n0,0,"array([1., nan])"', "line 2: state 'nan' is not"),
        ("episode,time,state\n0,soon,1", "line 2: time 'soon' is not a number or a time"),
        ("episode,time,state\n0,23:59:59,1\n0,00:00:00,2", "line 3: time runs backward"),
    ],
)
def test_a_bad_table_names_the_cause_and_the_place(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("episode,t,state\n0,1,7\n0,2,8", [7, 8]),
        ("episode,t,state\n0,0.0,7\n0,0.05,8", [7, 8]),
        ("episode,t,obs\n0,0,hall\n0,5,attic", ["hall", "attic"]),
        ('episode,t,state\n0,0,"(1, 2)"\n0,1,[ 3.5 4. ]', [[1, 2], [3.5, 4]]),
        ("episode,t,obs_10,obs_2,loss\n0,0,1,2,9", [[2, 1]]),
        ("episode,t,y,x,value\n0,0,1,2,9", [[2, 1]]),
        ("episode,t,angle,speed,done,note\n0,0,0.5,2,1,fine", [[0.5, 2]]),
        ("episode,t,state,next_state\n0,1,8,9\n0,0,7,8", [7, 8, 9]),
        ("episode,t,obs,next_observation\n0,0,7,8", [7, 8]),
        ("episode,t,px,py,px_next,py_next\n0,0,1,2,3,4", [[1, 2], [3, 4]]),
        ("episode,t,s,a,r,s2\n0,0,7,1,0,8", [7, 8]),
        ("episode,t,pos_x,pos_y,total_reward,epsilon\n0,0,1,2,9,0.1", [[1, 2]]),
        ('episode,t,obs\n0,0,"(3, 4)"\n0,1,"(np.int64(3), np.int64(5))"', [[3, 4], [3, 5]]),
        ('episode,t,obs\n0,0,"array([1.5, 2. ], dtype=float32)"', [[1.5, 2]]),
        ("episode,t,obs\n0,0,\"tensor([[1., 2.]], device='cuda:0', grad_fn=<Add0>)\"", [[1, 2]]),
        ('episode,t,obs\n0,0,"tf.Tensor([1. 2.], shape=(2,), dtype=float32)"', [[1, 2]]),
        ('episode,t,obs\n0,0,"[[1 2]\n [3 4]]"', [[1, 2, 3, 4]]),
        ('episode,t,obs\n0,0,"(14, np.int64(2), np.False_)"', [[14, 2, 0]]),
        ("episode,t,obs\n0,0,np.int64(3)\n0,1,tensor(4)", [3, 4]),
        ("episode,t,obs\n0,0,1.5 2\n0,1,3 4", [[1.5, 2], [3, 4]]),
        ("episode,t,obs\n0,0,exit(1)", ["exit(1)"]),
        ("episode,time,state\n0,3,9\n0,0,7\n0,1,8", [7, 8, 9]),
        ("episode,t,state\n0,2026-01-02T00:00:00.5Z,8\n0,2026-01-02T00:59:00+01:00,7", [7, 8]),
        ("episode,time,state\n0,9:59:59,7\n0,10:00:00,8\n0,10:00:00,9", [7, 8, 9]),
        ("episode,cell,x,y\n0,D7,6,3", [[6, 3]]),
        ("episode,cell\n0,D7", ["D7"]),
        ("episode,state\n0,8\n0,7", [8, 7]),
        ("episode,t,state\n0,0,007\n0,1,012", [7, 12]),
        ("episode,t,state,next_state\n0,0,011,11\n0,1,11,01", ["011", "11", "01"]),
        (f"episode,t,state\n0,0,{2**60}\n0,1,{2**60 + 1}", [2**60, 2**60 + 1]),
        (f"episode,t,state\n0,0,{2**70}\n0,1,{2**70 + 1}", [str(2**70), str(2**70 + 1)]),
    ],
)
def test_ways_to_write_a_state(text, states, read):
    assert read(text)["states"] == [states]


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("episode,step,state,action\n0,0,7,1\n0,1,8,2\n0,2,9", [1, 2]),
        ("episode,step,state,action\n0,0,7,\n0,1,8,1\n0,2,9,2", [1, 2]),
        ("episode,step,state,action\n0,0,7,1\n0,1,8,2\n0,2,9,3", [1, 2]),
        ("episode,step,state,action,next_state\n0,0,7,1,8\n0,1,8,2,9", [1, 2]),
    ],
)
def test_ways_to_line_up_actions(text, actions, read):
    assert read(text)["actions"] == [actions]


def test_other_names_can_be_mapped(read):
    text = "Seed;Game;Frame;Pos X;Pos Y;Score\n1;0;1;3;4;high\n1;0;0;1;2;low\n2;0;0;5;6;low"
    found = read(text, episode=["Seed", "Game"], step="Frame", state=["Pos X", "pos y"], score=None)
    assert found == {"states": [[[1, 2], [3, 4]], [[5, 6]]], "names": ["1/0", "2/0"]}
    assert read(text, episode="seed", step=None, state="pos x", score=None)["states"] == [
        [3, 1],
        [5],
    ]
    with pytest.raises(ValueError, match="no column 'gme'; its columns are seed, game"):
        read(text, episode="gme")
    with pytest.raises(ValueError, match="not 'Game'"):
        read(text, Game="episode")


def test_agents_may_share_episode_numbers(read):
    found = read("agent,episode,step,state\nB,0,0,1\nA,0,0,2\nA,1.1,0,3\nA,1.10,0,4")
    assert found["agents"] == ["A", "A", "A", "B"]
    assert found["states"] == [[2], [3], [4], [1]]


def test_parquet_and_frames_with_list_columns(tmp_path):
    frame = pd.DataFrame(
        {
            "episode": pd.Categorical(["a", "a"]),
            "step": [1, 0],
            "observation": [np.array([0.5, 1.0]), np.array([0.25, 2.0])],
            "success": [True, False],
        }
    )
    frame.to_parquet(tmp_path / "runs.parquet")
    expected = {"states": [[[0.25, 2], [0.5, 1]]], "wins": [True], "names": ["a"]}
    for source in (frame, frame.set_index(["episode", "step"]), tmp_path / "runs.parquet"):
        assert contents(pb.read_trajectories(source)) == expected
    with pytest.raises(ValueError, match="the table, row 1: step is missing"):
        pb.read_trajectories(frame.assign(step=[0, np.nan]))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        pb.read_trajectories(tmp_path / "nowhere.csv")
    with pytest.raises(ValueError, match="a folder"):
        pb.read_trajectories(tmp_path)


def test_a_policys_probabilities_do_not_name_agents(read):
    assert read("episode,step,state,policy\n0,0,7,0.9\n0,1,8,0.4")["states"] == [[7, 8]]


def test_a_padded_array_file(tmp_path):
    path = tmp_path / "runs.npy"
    np.save(path, [[1, 2], [3, np.nan]])
    assert contents(pb.read_trajectories(path)) == {"states": [[1, 2], [3]]}
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ValueError, match="cut off"):
        pb.read_trajectories(path)


def test_a_named_return_outranks_the_rewards(read):
    text = "episode,step,state,reward,G\n0,0,4,1,50\n0,1,5,2,50"
    assert (read(text)["returns"], read(text, **{"return": "G"})["returns"]) == ([3], [50])


def test_quotation_marks_go_only_where_they_enclose_a_value(read):
    text = 'episode,step,agent,state\n0,0,"a ""b""", "7"'
    assert (read(text)["agents"], read(text)["states"]) == (['a "b"'], [[7]])


@pytest.mark.parametrize("states", [[2**60, 2**60 + 1], [np.eye(40), np.eye(40)[::-1]]])
def test_a_frames_hashes_and_grids_are_kept_whole(states):
    runs = pb.read_trajectories(pd.DataFrame({"episode": 0, "step": [0, 1], "obs": states}))
    assert runs.states[0].ravel().tolist() == np.ravel(states).tolist()


def test_a_mask_is_padding():
    masked, line = np.ma.masked_equal([[0, 1, 2], [1, 2, 2]], 2), 1 - np.eye(3)
    assert pb.tvs(masked, line).score == pb.tvs([[0, 1], [1]], line).score


def test_one_step_counter_may_run_through_the_episodes(read):
    rows = [f"{agent},{step // 2},{step},7" for agent in "AB" for step in range(4)]
    assert read("\n".join(["agent,episode,step,state", *rows]))["states"] == [[7, 7]] * 4


def test_a_bitmask_beside_other_coordinates_is_kept_whole(read):
    text = f"episode,step,cell,food\n0,0,3,{2**54}\n0,1,3,{2**54 + 1}"
    assert read(text)["states"] == [[[3, 2**54], [3, 2**54 + 1]]]

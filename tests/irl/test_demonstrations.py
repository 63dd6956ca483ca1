import numpy as np
import pandas as pd
import pytest

from pacbook import irl
from pacbook.irl.model.demonstrations import as_demonstrations

CLEAN = "demonstration,step,cell,action\n1,0,D7,DOWN\n1,1,C7,LEFT\n2,0,E2,DOWN\n"
PAIRS = [[("D7", "DOWN"), ("C7", "LEFT")], [("E2", "DOWN")]]


@pytest.fixture
def read(tmp_path, world):
    def read(text, where=world):
        (tmp_path / "d.csv").write_bytes(text.encode())
        return irl.read_demonstrations(tmp_path / "d.csv", where)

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
        (CLEAN.replace("1,1,", "1,0,"), "line 3: step 0 repeats line 2"),
        ("cell,action\n", "no demonstrations"),
        ("cell,action\n7,UP\n", "'7' is not a cell"),
        ("step,cell\n0,D7\n", "no action column"),
        ("step,action\n0,UP\n", "no cell column"),
        ("map,cell,action\na,D7,UP\nb,D7,UP\n", "pass a dict of worlds"),
    ],
)
def test_bad_tables_name_the_cause_and_the_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    "given",
    [PAIRS[0], [((6, 3), 2), ([6, 2], "left")], np.array([[51, 2], [50, 1]]), [PAIRS[0]]],
)
def test_every_way_to_write_pairs(world, given):
    assert [list(demo) for demo in as_demonstrations(world, given)] == PAIRS[:1]


def test_a_demonstration_slices_like_a_list(demo):
    assert list(demo[3:6]) == list(demo)[3:6]


def test_bad_pairs_name_the_demonstration_and_the_step(garden):
    with pytest.raises(ValueError, match="demonstration 1, step 1: cell B2 is blocked"):
        as_demonstrations(garden, [[("A1", 0)], [("A1", 0), ("B2", 0)]])
    with pytest.raises(ValueError, match="step 0: action UP is not legal in state B2"):
        irl.Demonstration(garden, [4], [0])
    with pytest.raises(ValueError, match="step 1: state -1 is not from 0 to 11"):
        irl.Demonstration(garden, [0, -1], [0, 0])


def test_worlds_are_never_mixed_up_silently(world, demo, stroll):
    with pytest.raises(ValueError, match="no demonstration was given in this world"):
        as_demonstrations(irl.GridWorld.random(), demo)
    with pytest.raises(ValueError, match="the same features"):
        as_demonstrations(world, [demo, stroll])
    assert as_demonstrations(irl.GridWorld.load(), demo) == [demo]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacbook import irl
from pacbook.irl.model.maps import cell_label, parse_label

CLEAN = "features: c coffee, s steep stairs\nslip: 0.05\n@ s c!\n. # cs\n"


def outcomes(world, cell, action):
    row = world.mdp.transitions[[4 * world.state_index(cell) + world.action_index(action)]]
    return {world.state_label(s): round(p, 9) for s, p in zip(row.indices, row.data, strict=True)}


def test_the_default_map(world):
    def cells(feature):
        held = np.flatnonzero(world.features[:, 0, feature])
        return " ".join(sorted(map(world.state_label, held)))

    assert world.feature_names == ("treasure", "bomb", "mud", "water", "mountain")
    assert [cells(feature) for feature in range(5)] == [
        "A1",
        "C3 F7 G4",
        "A3 A6 B3 B6 G3 G6 H3 H6",
        "F1 F2 F3 G1 G2 G3",
        "C3 C4 C5 D3 D4 D5",
    ]
    assert np.argwhere(world.terminal).tolist() == [[0, 0]]
    assert world.state_label(world.start) == "D7"


def test_moves_slip_sideways_and_stop_at_edges_and_walls(world, garden):
    assert outcomes(world, "D6", "UP") == {"E6": 0.8, "D5": 0.1, "D7": 0.1}
    assert outcomes(world, "H8", 3) == {"H8": 0.9, "G8": 0.1}
    assert outcomes(world, "A1", "up") == {}
    assert outcomes(garden, "B1", "RIGHT") == {"B1": 0.8, "A1": 0.1, "C1": 0.1}


def test_a_map_names_its_own_features():
    world = irl.GridWorld.parse(CLEAN)
    assert world.feature_names == ("coffee", "steep stairs")
    assert world.cell_features[2].tolist() == [[1, 1], [1, 0]]
    assert np.argwhere(world.walls).tolist() == [[1, 0]]
    assert (world.slip, world.state_label(world.start)) == (0.05, "B1")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Map: my office\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("features", "FEATURES ").replace("0.05", "0,05"),
        "slip = .05\nfeatures: c=coffee; s=steep stairs;;\n@;s;c!;\n;;\n.\t#\tcs",
    ],
)
def test_maps_as_people_save_them(tmp_path, text):
    (tmp_path / "a.map").write_bytes(text.encode())
    assert irl.GridWorld.load(tmp_path / "a.map").same_as(irl.GridWorld.parse(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'features:' line"),
        ("features: a apple\n", "no rows"),
        ("features: apple\na", "line 1: 'apple' is not a symbol and a name"),
        ("features: a apple, a ant\na", "repeats"),
        ("features: a apple\n. a\n. b", "line 3, cell A2: unknown symbol 'b'"),
        ("features: a apple\n. a\n.", "line 3: 1 cells, but line 2 has 2"),
        ("features: a apple\n..a", "put spaces between cells"),
        ("features: a apple\n.,,a", "line 2: a cell is missing"),
        ("features: a apple\n@ @", "two starts, at A1 and A2"),
        ("features: a apple\n# #", "every cell is blocked"),
        ("slipp: 0.2\nfeatures: a apple\na", "line 1: unknown setting 'slipp: 0.2'"),
        ("features: a apple\nslip: 0.7\na", "slip must be from 0 to 0.5"),
        ("features: a apple\ndiscount: 1\na", "discount of at most"),
    ],
)
def test_bad_maps_name_the_cause_and_the_place(tmp_path, text, message):
    (tmp_path / "a.map").write_text(text)
    with pytest.raises(ValueError, match=f"a.map: .*{message}"):
        irl.GridWorld.load(tmp_path / "a.map")


@given(st.sampled_from(["", "features: a apple, b ball\n"]), st.text() | st.text("ab.#!@ \n,:"))
def test_any_text_is_a_solvable_map_or_a_clear_error(header, body):
    try:
        world = irl.GridWorld.parse(header + body)
    except ValueError as error:
        assert any(word in str(error) for word in ("line", "cell", "starts"))
    else:
        assert world.solve(np.ones(len(world.feature_names))).converged


@given(st.data(), st.integers(1, 5))
def test_every_cell_lands_where_it_was_written(data, width):
    row = st.lists(st.sampled_from([".", "a", "b!", "ba"]), min_size=width, max_size=width)
    rows = data.draw(st.lists(row, min_size=1, max_size=5))
    world = irl.GridWorld.parse("features: a apple, b ball\n" + "\n".join(map(" ".join, rows)))
    for (x, y), terminal in np.ndenumerate(world.terminal):
        cell = rows[-1 - y][x]
        assert [*world.cell_features[x, y], terminal] == [mark in cell for mark in "ab!"]


@given(st.integers(0, 999), st.integers(0, 999))
def test_labels_read_back(x, y):
    assert parse_label(cell_label(x, y).lower()) == (x, y)


def test_random_maps_have_what_was_asked_for():
    world = irl.GridWorld.random((7, 5), {"treasure": 3, "lava": 6}, walls=4, seed=2)
    assert world.cell_features.sum(axis=(0, 1)).tolist() == [3, 6]
    assert (world.walls.sum(), world.terminal.sum()) == (4, 3)
    assert not world.mdp.terminal[world.start]
    assert irl.GridWorld.random(seed=1).same_as(irl.GridWorld.random(seed=1))
    assert not irl.GridWorld.random(seed=1).same_as(irl.GridWorld.random(seed=2))


@pytest.mark.parametrize("line", ["discount_factor = 0.99", "slip 0.2", "Slip prob: 0", "g: .9"])
def test_a_misspelt_setting_does_not_pass_for_a_title(line):
    with pytest.raises(ValueError, match="line 1: unknown setting"):
        irl.GridWorld.parse(f"{line}\nfeatures: a apple\n@ . a!")

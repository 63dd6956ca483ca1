import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacbook.pacman import Maze, PacmanEnv
from pacbook.pacman.maze import MAX_GHOSTS, MAX_SIDE

CLEAN = "%%%%%%\n%2.oG%\n%P %1%\n%%%%%%\n"


def test_cells_count_from_the_bottom_left_and_ghosts_go_by_number():
    maze = Maze.parse(CLEAN)
    assert maze.walls.shape == (6, 4) and maze.walls[3, 1] and not maze.walls[3, 2]
    assert maze.pacman == (1, 1) and maze.food[2, 2] and maze.capsules[3, 2]
    assert maze.ghosts == [(4, 1), (4, 2), (1, 2)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("\n", "\n\n"),
        "\ufeff" + CLEAN,
        "My maze (100% new)\n\n" + CLEAN + "\ndrawn on Monday",
        "% a comment\n" + CLEAN,
        "  " + CLEAN.replace("\n", "\n  "),
        CLEAN.lower(),
        CLEAN.upper(),
        CLEAN.rstrip() + "%",
        "%" + CLEAN,
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.lay").write_bytes(text.encode())
    assert Maze.load(tmp_path / "a.lay") == Maze.parse(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no maze here"),
        (CLEAN.replace("P", " "), "no Pacman"),
        (CLEAN.replace(".", " "), "no food"),
        (CLEAN.replace("G", "P"), "line 2, column 5: there is a second Pacman"),
        ("\n\n%%%%%\n%P%.%\n%%%%%", r"line 4, column 4: the food is unreachable at cell \(3, 1\)"),
        (CLEAN.replace("%P", " P"), "line 3, column 1: the border is open"),
        (CLEAN.replace("G%", "G"), "line 2: the row has 5 cells"),
        (CLEAN.replace("G%", "G.%"), "line 2: the row has 7 cells"),
        (CLEAN.replace("o", "x"), "line 2, column 4: unknown symbol 'x'"),
        ("%" * (MAX_SIDE + 1), "past the limit"),
        (f"{'%' * 21}\n%P.{'G' * (MAX_GHOSTS + 1)}%\n{'%' * 21}", "ghosts: 17 is past the limit"),
    ],
)
def test_errors_name_the_cause_and_the_place(text, message):
    with pytest.raises(ValueError, match=message):
        Maze.parse(text)


def test_an_unknown_name_lists_the_built_in_mazes():
    with pytest.raises(FileNotFoundError, match="medium, small, tiny"):
        Maze.load("huge")


def test_reference_mazes_load(reference):
    mazes = {path.stem: Maze.load(path) for path in (reference / "layouts").glob("*.lay")}
    assert mazes["capsuleClassic"].walls.shape == (19, 7)
    assert mazes["smallClassic"].food.sum() == 55


@st.composite
def walled_text(draw):
    width = draw(st.integers(1, 5))
    inside = draw(st.lists(st.text("%.. oG2", min_size=width, max_size=width), max_size=4))
    rows = ["%" * width, "P".ljust(width, "."), *inside, "%" * width]
    text = "\n".join(f"%{row}%" for row in rows)
    cut = draw(st.integers(0, len(text)))
    return text[:cut] + draw(st.just("") | st.text(max_size=2)) + text[cut:]


@given(st.text() | st.text("%.oPG1 \n") | walled_text())
def test_any_text_is_refused_or_playable(text):
    try:
        maze = Maze.parse(text)
    except ValueError as error:
        assert str(error).startswith("maze")
        return
    assert Maze.parse(str(maze)) == maze
    env = PacmanEnv(maze, max_steps=20)
    env.reset(seed=0)
    while not env.scene.outcome:
        assert env.step(env.np_random.integers(5))[0] in env.observation_space
        assert not maze.walls[env.position]

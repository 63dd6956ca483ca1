import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pacbook as pb
from pacbook.book import project, tables
from pacbook.book.cli import main

LONG = "PPO, 3 layers of 256 units & an entropy bonus of 10% (the second_try)"
ODD = "<script>$two$</script>"


@pytest.fixture
def files(tmp_path, monkeypatch):
    # On FrozenLake, the second agent goes round both sides of the hole at 5.
    ways = {LONG: [[0, 1, 2, 6, 10]] * 8, ODD: [[0, 1, 2, 6, 10], [0, 4, 8, 9, 10]] * 4}
    rows = [
        f"{agent};{run};{tick};{tile}"
        for agent, episodes in ways.items()
        for run, tiles in enumerate(episodes)
        for tick, tile in enumerate(tiles)
    ]
    (tmp_path / "my runs.csv").write_text("\n".join(["My log", "Agent;Run;Tick;Tile", *rows]))
    (tmp_path / "my.map").write_text("features: t tea, r rain\nr! . @ . t!\n")
    (tmp_path / "shown.csv").write_text("cell,action\n" + "A2,RIGHT\nA3,RIGHT\nA4,RIGHT\n" * 3)
    monkeypatch.chdir(tmp_path)
    return {
        "trajectories": "my runs.csv",
        "columns": "episode: run, step: tick, state: [tile]",
        "distance": "FrozenLake-v1",
    }, {"map_file": "my.map", "demonstrations": "shown.csv"}


def options(values):
    return [word for name, value in values.items() for word in ("-p", name, value)]


def test_one_papermill_call_reports_on_the_users_files(checkout, files):
    chapter = checkout / "notebooks" / "09_your_own_data.ipynb"
    values = options({**files[0], **files[1], "output": "out"})
    command = [sys.executable, "-m", "papermill", chapter, "report.ipynb", *values]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]

    figures, results = (home / "report" for home in project.homes(Path("out"), chapter.stem))
    table = json.loads((results / "comparison.json").read_text())
    scores = {row["agent"]: row["route score"] for row in table}
    assert scores == pytest.approx({LONG: 1, ODD: 2}, rel=0.05)
    tea, rain = pb.irl.load_posterior(results / "posterior.npz").mean
    assert tea > 0.3 and tea > rain

    written = {path for path in Path("out").rglob("*") if path.is_file()}
    assert {path.parent for path in written} == {figures, results, Path("out")}
    for one, twin in ((".png", ".pdf"), (".csv", ".tex")):
        assert {p.with_suffix(twin) for p in written if p.suffix == one} <= written
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "state ← tile" in page and "route score: sigma" in page and "<script" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * len([*figures.glob("*.png")])


def test_two_reports_stand_side_by_side_after_an_edit_to_the_chapter(checkout, files):
    source = Path("notebooks/09_your_own_data.py")
    source.parent.mkdir()
    text = (checkout / source).read_text(encoding="utf-8")
    edited = text.replace('trajectories: str = ""', 'trajectories: str = "../" + "other.csv"')
    source.write_text(edited.replace('columns: str = ""', 'columns: str = "state: q"'), "utf-8")
    for values in files:
        assert main(["build", "09", *options(values), "--out", "report"]) == 0
    first, second = (Path(f, "report.html").read_text("utf-8") for f in ("report", "report/run-2"))
    assert "my runs.csv" in first and "What reward?" not in first
    assert "shown.csv" in second and "route score" not in second
    assert len([*Path("report/figures").rglob("scores.p*")]) == 2
    assert "MountainCar" not in Path("report/notebooks/09_your_own_data.ipynb").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.csv", "trajectories: there is no absent.csv in the folder {folder}$"),
        ("one.npy", 'Pass columns = "episode: null" for.*\nIn a command, write -p columns "ep'),
    ],
)
def test_errors_speak_of_the_notebooks_parameters(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    np.save("one.npy", np.ones((5, 2)))
    expected = pytest.raises(project.BuildError, match=message.format(folder=tmp_path))
    with expected, pb.book.Report.reading("trajectories", name):
        pb.read_trajectories(name)


def test_names_stay_text_in_latex():
    names = pd.Index(["[a]_1 & 5%", r"\x{<$}"], name="agent #")
    rows = tables.latex(pd.DataFrame({"r^2": [-1.0, np.nan]}, names), 1).splitlines()
    assert rows[1] == r"\begin{tabular}{lr}"
    assert rows[3] == r"agent \# & r\textasciicircum{}2 \\"
    assert rows[5:7] == [
        r"{[}a]\_1 \& 5\% & $-$1.0 \\",
        r"\textbackslash{}x\{\textless{}\$\} & -- \\",
    ]


def test_the_examples_are_what_their_script_makes(checkout, tmp_path):
    for name in ("make_examples.py", "warehouse.lay", "office.map"):
        shutil.copy(checkout / "data" / name, tmp_path)
    runpy.run_path(str(tmp_path / "make_examples.py"), run_name="__main__")
    for name in ("runs.csv", "demonstrations.csv"):
        assert pd.read_csv(tmp_path / name).equals(pd.read_csv(checkout / "data" / name))


@pytest.mark.parametrize(
    "distance", [None, "euclidean", "seuclidean", lambda a, b: abs(a - b).sum()]
)
def test_three_continuous_routes_count_as_three(distance):
    rng, along = np.random.default_rng(0), np.linspace(0, 1, 30)
    arcs = [np.column_stack([along, bend * np.sin(np.pi * along)]) for bend in (-1, 0, 1) * 3]
    noisy = [arc + rng.normal(0, 0.002, arc.shape) for arc in arcs]
    assert pb.route_score(noisy, distance).score == pytest.approx(3, rel=0.1)

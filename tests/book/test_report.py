import json
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pacbook as pb


def test_one_papermill_call_reports_on_the_users_files(checkout, tmp_path):
    # On FrozenLake, "$two$" goes round both sides of the hole at 5.
    ways = {"one": [[0, 1, 2, 6, 10]] * 8, "$two$": [[0, 1, 2, 6, 10], [0, 4, 8, 9, 10]] * 4}
    rows = [
        f"{agent};{run};{tick};{tile}"
        for agent, episodes in ways.items()
        for run, tiles in enumerate(episodes)
        for tick, tile in enumerate(tiles)
    ]
    (tmp_path / "my runs.csv").write_text("\n".join(["My log", "Agent;Run;Tick;Tile", *rows]))
    (tmp_path / "my.map").write_text("features: t tea, r rain\nr! . @ . t!\n")
    (tmp_path / "shown.csv").write_text("cell,action\n" + "A2,RIGHT\nA3,RIGHT\nA4,RIGHT\n" * 3)
    values = {
        "trajectories": "my runs.csv",
        "columns": "episode: run, step: tick, state: [tile]",
        "distance": "FrozenLake-v1",
        "map_file": "my.map",
        "demonstrations": "shown.csv",
        "episodes": "5",
        "output": "out",
    }
    options = [word for name, value in values.items() for word in ("-p", name, value)]
    chapter = checkout / "notebooks" / "09_your_own_data.ipynb"
    command = [sys.executable, "-m", "papermill", chapter, "report.ipynb", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]

    report = tmp_path / "out" / "data" / "results" / "09_your_own_data" / "report"
    table = json.loads((report / "comparison.json").read_text())
    scores = {row["agent"]: row["route score"] for row in table}
    assert scores == pytest.approx({"one": 1, "$two$": 2}, rel=0.05)
    tea, rain = pb.irl.load_posterior(report / "posterior.npz").mean
    assert tea > 0.3 > 0 > rain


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

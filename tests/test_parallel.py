"""Sweeps and matrices under other back ends, and on a Dask cluster that loses a worker."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pytest

import pacbook as pb
from pacbook.diversity import alignment


@pytest.fixture
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def fatal_once(function, marker):
    """`function`, except that the first worker to call it a third time dies without a word."""
    parent = os.getpid()

    def call(*arguments, **options):
        if os.getpid() != parent:
            with marker.with_name(str(os.getpid())).open("a") as calls:
                calls.write(".")
                third = calls.tell() == 3
            if third and not marker.exists():
                marker.touch()
                os._exit(1)
        return function(*arguments, **options)

    return call


def test_a_sweep_survives_a_dying_worker(client, tmp_path):
    def draw(size, seed):
        return {"mean": np.random.default_rng(seed).random(size).mean()}

    with joblib.parallel_config(n_jobs=1):
        expected = pb.sweep(draw, seeds=20, size=[3, 30])
    with joblib.parallel_config(backend="dask"):
        table = pb.sweep(fatal_once(draw, tmp_path / "died"), seeds=20, size=[3, 30])
    assert (tmp_path / "died").exists() and table.equals(expected)


def test_a_matrix_is_the_same_on_threads_and_on_a_cluster_that_loses_a_worker(
    client, tmp_path, monkeypatch
):
    episodes = np.random.default_rng(0).integers(40, size=(400, 30))
    distances = abs(np.arange(40.0)[:, None] - np.arange(40))
    with joblib.parallel_config(n_jobs=1):
        expected = pb.tvs(episodes, distances).similarity
    with joblib.parallel_config(n_jobs=3):
        assert (pb.tvs(episodes, distances).similarity == expected).all()
    dying = fatal_once(alignment._align_tile, tmp_path / "died")
    monkeypatch.setattr(alignment, "_align_tile", lambda *job: dying(*job))
    with joblib.parallel_config(backend="dask"):
        assert (pb.tvs(episodes, distances).similarity == expected).all()
    assert (tmp_path / "died").exists()


def test_routes_and_held_out_scores_are_the_same_on_a_cluster(client):
    paths = np.random.default_rng(0).normal(size=(300, 12, 2)).cumsum(axis=1)
    cells = np.random.default_rng(1).integers(40, size=(100, 12))
    line = abs(np.arange(40.0)[:, None] - np.arange(40))
    world = pb.irl.GridWorld.parse("features: a apple, b bog\n@ b a\n. . .")
    demos = [pb.irl.Tutor(world, [1, -1]).demonstrate(steps=4, seed=seed) for seed in range(2)]

    def results():
        scores = pb.irl.held_out(world, demos, folds=2).select_dtypes("number")
        return pb.route_score(paths).distances, pb.route_score(cells, line).distances, scores

    with joblib.parallel_config(n_jobs=1):
        expected = results()
    with joblib.parallel_config(backend="dask"):
        for found, wanted in zip(results(), expected, strict=True):
            np.testing.assert_allclose(found, wanted)


POOL = """
import multiprocessing, joblib, numpy as np, pacbook as pb

def scores(_):
    episodes = np.random.default_rng(0).integers(40, size=(3000, 4))
    distances = abs(np.arange(40.0)[:, None] - np.arange(40))
    table = pb.sweep(lambda size, seed: {"twice": 2 * size}, size=[1, 2], seeds=1)
    return pb.tvs(episodes, distances).score, table["twice"].tolist()

if __name__ == "__main__":
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        here = scores(0)
    with multiprocessing.Pool(1) as pool:
        (there,) = pool.map(scores, [0])
    print(np.isclose(here[0], there[0]), here[1] == there[1] == [2, 4])
"""


def test_scores_run_in_a_pools_worker_and_on_the_multiprocessing_back_end(tmp_path):
    (tmp_path / "pool.py").write_text(POOL)
    printed = subprocess.check_output([sys.executable, tmp_path / "pool.py"], timeout=200)
    assert printed.split() == [b"True", b"True"]

"""Sweeps and similarity matrices on a real Dask cluster, whole and with a worker dying."""

import os

import joblib
import numpy as np
import pytest

import pacbook as pb
from pacbook.diversity import alignment

distributed = pytest.importorskip("distributed")


@pytest.fixture
def client():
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

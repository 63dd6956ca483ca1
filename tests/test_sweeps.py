import joblib
import numpy as np
import pandas as pd
import pytest

import pacbook as pb


@pytest.fixture(autouse=True)
def in_this_process():
    with joblib.parallel_config(n_jobs=1):
        yield


def test_rows_follow_the_grid_and_dicts_label_their_values():
    table = pb.sweep(lambda f, seed: {"y": f([seed, 1])}, seeds=[0, 5], f={"lo": min, "hi": max})
    assert table.to_numpy().tolist() == [["lo", 0, 0], ["lo", 5, 1], ["hi", 0, 1], ["hi", 5, 5]]


def test_an_experiment_may_return_several_rows():
    table = pb.sweep(lambda seed: pd.DataFrame({"step": [0, 1]}), seeds=2)
    assert table.to_dict("list") == {"seed": [0, 0, 1, 1], "step": [0, 1, 0, 1]}


def test_processes_give_the_serial_table():
    def draw(size, seed):
        return {"mean": np.random.default_rng(seed).random(size).mean()}

    serial = pb.sweep(draw, seeds=5, size=[1, 9])
    with joblib.parallel_config(n_jobs=2):
        pd.testing.assert_frame_equal(pb.sweep(draw, seeds=5, size=[1, 9]), serial)


def test_faults_name_their_setting():
    with pytest.raises(ZeroDivisionError) as caught:
        pb.sweep(lambda n, seed: {"y": 1 / n}, seeds=1, n=[1, 0])
    assert "{'n': 0, 'seed': 0}" in caught.value.__notes__[0]
    with pytest.raises(TypeError, match="list of values for prior"):
        pb.sweep(dict, seeds=1, prior="uniform")
    with pytest.raises(ValueError, match="names of parameters"):
        pb.sweep(lambda n, seed: {"n": 2}, seeds=1, n=[1])

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import pacbook as pb

AWKWARD = [
    "NA",
    "",
    " a ",
    "=1+1",
    "'=1+1",
    "'",
    "007",
    "1",
    "-1",
    "1.5",
    "(1, 2)",
    "3 4",
    "a\r\nb",
]
AWKWARD += ['"q"', "tensor(3)", "#1", "x", "y", "X", "step", "reward", "value", "Pos X", "é;|"]
words = st.sampled_from(AWKWARD) | st.text("ab'\" =.,1\n(", max_size=4)
floats = st.floats(allow_nan=False, allow_infinity=False)
kinds = st.sampled_from(
    [
        (float, floats),
        (np.float32, st.floats(-9, 9, width=32)),
        (np.int64, None),
        (bool, None),
        ("U9", words),
    ]
)


@st.composite
def trajectories(draw):
    lengths = draw(st.lists(st.integers(0, 2), min_size=1, max_size=4))

    def ragged(extra):
        (kind, elements), shape = draw(kinds), draw(st.sampled_from([(), (1,), (2,), (3,)]))
        return [
            draw(arrays(kind, (length + extra, *shape), elements=elements)) for length in lengths
        ]

    def each(values):
        return draw(st.none() | st.lists(values, min_size=len(lengths), max_size=len(lengths)))

    states = ragged(1)
    width = states[0][0].size
    return pb.Trajectories(
        states,
        ragged(0) if any(lengths) and draw(st.booleans()) else None,
        returns=each(st.floats()),
        scores=each(st.integers(-9, 9)),
        wins=each(st.booleans()),
        fallback_moves=each(st.integers(0, 9)),
        agents=each(words),
        names=each(words),
        conditions=each(draw(st.sampled_from([words, st.integers(0, 2**63 - 1)]))),
        training_runs=each(draw(st.sampled_from([words, st.integers(0, 2)]))),
        layouts=each(words),
        coordinates=draw(
            st.just(())
            | st.lists(words.filter(str.isprintable), min_size=width, max_size=width, unique=True)
        ),
    )


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".parquet"])
@settings(max_examples=50)
@given(runs=trajectories())
def test_what_was_saved_comes_back(runs, suffix, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / f"saved{suffix}"
    runs.save(path)
    back = pb.read_trajectories(path)
    assert back.recorded().keys() - {"names"} == runs.recorded().keys() - {"names"}
    for name, column in runs.recorded().items():
        for saved, loaded in zip(column, getattr(back, name), strict=True):
            assert saved.tolist() == loaded.tolist() or (np.isnan(saved) and np.isnan(loaded)), name
    assert back.coordinates == runs.coordinates or back.coordinates == ("x", "y")
    assert back.coordinates == runs.coordinates or not runs.coordinates


def test_no_cell_of_a_saved_csv_is_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1"]
    labels = dict.fromkeys(("agents", "names", "conditions"), formulas)
    pb.Trajectories([[formulas[:4]]] * 5, coordinates=formulas[:4], **labels).save(
        tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t"]


def test_a_frame_keeps_its_coordinates():
    for names in (("x", "y", "heading"), ("y", "x"), ("value", "speed")):
        runs = pb.Trajectories([np.arange(2 * len(names)).reshape(2, -1)], coordinates=names)
        back = pb.read_trajectories(runs.to_frame())
        assert (back.coordinates, back.states[0].tolist()) == (names, runs.states[0].tolist())
    assert pb.read_trajectories(runs.to_frame(), {"state": "speed"}).states[0].tolist() == [1, 3]

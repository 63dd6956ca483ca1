import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacbook as pb

ORDERS = [0, 0.1, 0.5, 1, 1 + 1e-9, 2, 7, 5000, np.inf]


def blocks(*sizes):
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    return (kinds[:, None] == kinds).astype(float)


def cosines(seed, size=12):
    vectors = np.random.default_rng(seed).random((size, 2 * size))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


@pytest.mark.parametrize("q", ORDERS)
def test_equal_groups_count_exactly_at_every_order(q):
    assert pb.vendi_score(blocks(7, 7, 7), q) == pytest.approx(3)


def test_unequal_groups_give_hill_numbers():
    scores = [pb.vendi_score(blocks(4, 2, 2), q) for q in (0, 1, 2, np.inf)]
    assert scores == pytest.approx([3, 2**1.5, 8 / 3, 2])


@pytest.mark.parametrize("q", [0.5, 1, 2, 7])
def test_the_vendi_score_package_agrees(q):
    peer = pytest.importorskip("vendi_score.vendi")
    assert pb.vendi_score(cosines(0), q) == pytest.approx(peer.score_K(cosines(0), q=q))


@given(st.integers(0, 1000))
def test_the_score_falls_with_the_order_and_stays_between_one_and_n(seed):
    scores = [12] + [pb.vendi_score(cosines(seed), q) for q in ORDERS] + [1]
    assert (np.diff(scores) < 1e-6).all()


def test_negative_eigenvalues_are_clamped_not_squared():
    shares = np.array([1 + 2**0.5, 1]) / (2 + 2**0.5)
    assert pb.vendi_score([[1, 1, 0], [1, 1, 1], [0, 1, 1]]) == pytest.approx(1 / (shares @ shares))


def test_quality_weights_the_score():
    assert pb.vendi_score(np.eye(2), quality=[1, 0.5]) == pytest.approx(1.5)
    with pytest.raises(ValueError, match="item 1 has -1"):
        pb.vendi_score(np.eye(2), quality=[1, -1])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square"),
        (np.ones((0, 0)), "not empty"),
        ([[0, 1], [1, 0]], r"\(0, 0\) is 0, and the diagonal"),
        ([[1, 2], [2, 1]], r"\(0, 1\) is 2"),
        ([[1, 0.5], [0.2, 1]], "mirror"),
        ([[1, np.nan], [0, 1]], r"\(0, 1\) is missing"),
    ],
)
def test_other_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        pb.vendi_score(matrix)


def test_a_large_matrix_gets_the_same_score_from_another_thread(monkeypatch):
    expected = pb.vendi_score(cosines(0))
    monkeypatch.setattr("pacbook.diversity.spectra._LARGE", 2)
    assert pb.vendi_score(cosines(0)) == pytest.approx(expected, rel=1e-12)

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pacbook.mdp import MDP, evaluate_policy, policy_iteration, value_iteration

solvers = pytest.mark.parametrize("solve", [value_iteration, policy_iteration])


def corridor(length, discount, success=1.0):
    """Action 0 waits and action 1 advances. Each step costs 1, and the last state ends it."""
    cells = np.arange(length)
    rows = np.concatenate([2 * cells, 2 * cells + 1, 2 * cells + 1])
    targets = np.concatenate([cells, cells, np.minimum(cells + 1, length - 1)])
    chances = np.repeat([1, 1 - success, success], length)
    end = cells == length - 1
    return MDP(
        sparse.coo_array((chances, (rows, targets))), end - 1, discount=discount, terminal=end
    )


@solvers
def test_discounted_corridor_matches_the_geometric_series(solve):
    solution = solve(corridor(12, 0.9))
    assert solution.values == pytest.approx(-(1 - 0.9 ** np.arange(11, -1, -1)) / 0.1)
    assert solution.policy[:-1].all()
    assert solution.converged
    assert solution.residual < 1e-8


@solvers
def test_undiscounted_slippery_corridor_matches_the_expected_time(solve):
    solution = solve(corridor(30, 1, success=0.25))
    assert solution.values == pytest.approx(-4 * np.arange(29, -1, -1))


def test_a_hundred_thousand_states():
    assert policy_iteration(corridor(100_000, 1, success=0.5)).values[0] == pytest.approx(-199_998)


@solvers
def test_at_discount_one_a_free_wait_is_not_preferred_to_winning(solve):
    mdp = corridor(5, 1).with_rewards([0, 0, 0, 0, 1])
    assert evaluate_policy(mdp, solve(mdp).policy) == pytest.approx(1)


@solvers
@given(seed=st.integers(0, 10**6))
def test_solvers_match_the_best_of_all_policies(solve, seed):
    rng = np.random.default_rng(seed)
    transitions, rewards = rng.dirichlet(np.full(4, 0.3), (4, 3)), rng.normal(size=(4, 3))
    legal = rng.random((4, 3)) < 0.7
    legal[np.arange(4), rng.integers(3, size=4)] = True
    best = np.max(
        [
            np.linalg.solve(np.eye(4) - 0.8 * transitions[range(4), pi], rewards[range(4), pi])
            for pi in itertools.product(*map(np.flatnonzero, legal))
        ],
        axis=0,
    )
    solution = solve(MDP(transitions, rewards, discount=0.8, legal=legal))
    assert solution.values == pytest.approx(best, abs=1e-7)
    assert legal[range(4), solution.policy].all()


def test_a_loop_at_a_discount_near_one_is_exact():
    swap = MDP([[[0, 1]], [[1, 0]]], [1, 0], discount=0.99999)
    assert policy_iteration(swap).values[0] == pytest.approx(1 / (1 - 0.99999**2))


@solvers
def test_a_state_without_actions_is_an_end_worth_nothing(solve):
    mdp = MDP([[[0, 1]], [[0, 0]]], [-3, 7], discount=1, legal=[[True], [False]])
    assert solve(mdp).values.tolist() == [-3, 0]


@solvers
def test_zero_rewards_tie_to_the_lowest_action(solve):
    solution = solve(corridor(4, 0.9).with_rewards(np.zeros(4)))
    assert solution.converged
    assert not solution.values.any()
    assert not solution.policy.any()


def test_a_random_policy_takes_twice_as_long():
    assert evaluate_policy(corridor(6, 1), np.full((6, 2), 0.5))[0] == pytest.approx(-10)


@solvers
def test_stopping_early_says_so(solve):
    with pytest.warns(RuntimeWarning, match="not converged after 1 iterations"):
        assert not solve(corridor(20, 0.9), max_iterations=1).converged


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MDP([[[0.5, 0.4]], [[0, 1]]], discount=0.9), "state 0, action 0 sum to 0.9"),
        (lambda: MDP([[[1, 0]], [[-1, 2]]], discount=0.9), "state 1, action 0 has a negative"),
        (lambda: MDP([[[np.nan]]], discount=0.9), "missing probability"),
        (lambda: MDP(np.ones((2, 2, 3)), discount=0.9), r"shape \(2, 2, 3\)"),
        (lambda: MDP([[[1]]], [np.inf], discount=0.9), "not finite"),
        (lambda: MDP([[[1]]], discount=1.1), "discount"),
        (lambda: MDP([[[1]]], discount=0.9, terminal=[3]), "terminal must be"),
        (lambda: policy_iteration(MDP([[[1]]], [1], discount=1)), "from state 0"),
        (lambda: policy_iteration(corridor(3, 1).with_rewards([1, 1, 0])), "for ever"),
        (lambda: evaluate_policy(corridor(3, 0.9), [0, 2, 0]), "in state 1"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()

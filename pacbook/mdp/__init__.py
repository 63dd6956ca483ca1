"""One sparse Markov decision process type, with value iteration and policy iteration."""

from pacbook.mdp.model import MDP
from pacbook.mdp.solvers import (
    TIE,
    Solution,
    evaluate_policy,
    greedy,
    optimal_actions,
    policy_iteration,
    value_iteration,
)

__all__ = [
    "MDP",
    "TIE",
    "Solution",
    "evaluate_policy",
    "greedy",
    "optimal_actions",
    "policy_iteration",
    "value_iteration",
]

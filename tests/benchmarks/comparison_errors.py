"""How often the intervals and the test of `pb.compare` are wrong, where the truth is known.

Routes here are wholly alike or wholly unlike, so that each true score has a closed form.
Run `python tests/benchmarks/comparison_errors.py`; docs/comparing.md has the figures.
"""

import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.diversity.differences import difference
from pacbook.progress import progress

ROUTES = 8
METHODS = {  # the shares of the routes in one training run
    "every run keeps 4 routes": lambda random: np.ones(4) / 4,
    "runs keep 1 to 8 routes": lambda random: np.ones(k := random.integers(1, 9)) / k,
    "half the runs collapse": lambda random: np.ones(k := random.choice([1, 4])) / k,
    "a tenth find 8, the rest 1": lambda random: (
        np.ones(k := 8 if random.random() < 0.1 else 1) / k
    ),
    "uneven shares": lambda random: random.dirichlet(np.full(ROUTES, 0.3)),
}
RUN_COUNTS = [(3, 3), (5, 5), (10, 10), (3, 10)]
AGENTS = {  # the numbers of routes among which it picks, each in an equal share of the conditions
    "2 routes": [2],
    "16 routes": [16],
    "1 route in some conditions, 8 in the rest": [1, 8, 8, 8],
}
DESIGNS = [(128, 2), (32, 8), (8, 32), (1, 64)]  # conditions, repeats


def run_scores(method, count, random):
    """`route score at n` of this many training runs of 64 episodes, as `compare` finds it."""
    shares = (METHODS[method](random) for _ in range(count))
    runs = [pb.Trajectories(random.choice(len(p), (64, 1), p=p)) for p in shares]
    by_run = pb.diversity.Comparison({method: runs}, 1 - np.eye(ROUTES)).by_run
    return by_run["route score at n"].to_numpy()


def rejections(first, second, counts, trials, random):
    """The share of trials with p < 0.05, when runs are drawn from these two stocks."""
    draws = (
        (random.choice(first, counts[0]), random.choice(second, counts[1])) for _ in range(trials)
    )
    return np.mean([difference(*pair).p_value < 0.05 for pair in draws])


def played(agent, conditions, repeats, random):
    """Luck puts each condition in one of 6 regions, and in a region the agent picks a route."""
    labels = np.arange(conditions).repeat(repeats)
    picks = random.integers(random.choice(AGENTS[agent], conditions)[labels])
    routes, kinds = np.unique(
        100 * random.integers(6, size=conditions)[labels] + picks, return_inverse=True
    )
    return pb.diversity.Diversity(np.eye(len(routes)), kinds, 2, labels)


def choice_coverage(agent, design, trials, random):
    truth = 1 / np.mean(1 / np.array(AGENTS[agent]))
    found = [played(agent, *design, random).choice() for _ in range(trials)]
    return np.mean([low <= truth <= high for _, low, high in found])


def score_coverage(agent, design, share, trials, random):
    """Of the interval at a size that is this share of the episodes."""
    size = int(share * np.prod(design))
    fresh = (
        random.permutation(played(agent, *design, random).kinds)[:size] for _ in range(10 * trials)
    )
    truth = np.mean([size**2 / (np.bincount(kinds) ** 2).sum() for kinds in fresh])
    found = [
        played(agent, *design, random).at_size(size, draws=40, seed=random) for _ in range(trials)
    ]
    return np.mean([low <= truth <= high for _, _, low, high in found])


def main():
    random = np.random.default_rng(2027)
    stocks = {name: run_scores(name, 150, random) for name in progress(METHODS, description="runs")}
    pairs = {name: (stock, stock) for name, stock in stocks.items()}
    pairs["power: 4 routes against half collapsing"] = (
        stocks["every run keeps 4 routes"],
        stocks["half the runs collapse"],
    )
    rates = {
        name: {counts: rejections(*pair, counts, 4000, random) for counts in RUN_COUNTS}
        for name, pair in pairs.items()
    }
    print("p < 0.05, by numbers of runs", pd.DataFrame(rates).T.round(3), sep="\n")
    covered = {}
    for agent, counts in AGENTS.items():
        designs = DESIGNS if len(counts) == 1 else DESIGNS[:-1]  # one condition tells of no other
        covered[agent, "choice"] = {d: choice_coverage(agent, d, 1000, random) for d in designs}
        for share in (0.5, 1):
            covered[agent, f"score at {share:.0%}"] = {
                d: score_coverage(agent, d, share, 200, random) for d in DESIGNS[:-1]
            }
    print(
        "coverage, by conditions and repeats",
        pd.DataFrame(covered).T.round(3).to_string(),
        sep="\n",
    )


if __name__ == "__main__":
    main()

"""Is the default posterior right about tutors that pacbook did not simulate?

    python tests/benchmarks/imperfect_tutors.py coverage|misfits|calibration|loss [TRIALS]

The tutors here share no code with the package: they read a map's tables, and plan in plain NumPy.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from pacbook import irl

CHOICES = (20, 200, 1000, 5000)
UNITS = np.array([1, 100, 1, 0.01, 10])


def dynamics(world):
    return world.mdp.transitions.toarray().reshape(world.mdp.states, 4, -1)


def plan(world, weights, temperature=0.0, discount=0.9):
    moves, rewards = dynamics(world), world.features @ weights
    values = np.zeros(len(moves))
    for _ in range(300):
        q = rewards + discount * moves @ values
        values = temperature * logsumexp(q / temperature, axis=1) if temperature else q.max(axis=1)
    return q


def blundering(q, error):
    best = q >= q.max(axis=1, keepdims=True) - 1e-10
    chances = (1 - error) * best / best.sum(axis=1, keepdims=True)
    chances += error * ~best / np.maximum((~best).sum(axis=1, keepdims=True), 1)
    return chances / chances.sum(axis=1, keepdims=True)


def q_learner(world, weights, rng):
    """2,000 updates of every pair, from sampled moves, at a rate that never falls."""
    totals, rewards = dynamics(world).cumsum(axis=2), world.features @ weights
    q, going = np.zeros(rewards.shape), ~world.mdp.terminal[:, None]
    for _ in range(2000):
        landings = (totals < rng.random((*q.shape, 1))).sum(axis=2).clip(max=len(q) - 1)
        q += 0.05 * (rewards + 0.9 * going * q.max(axis=1)[landings] - q)
    return blundering(q, 0.05)


def maximum_entropy(world, weights, rng):
    temperature = rng.choice([0.01, 0.1, 1])
    return softmax(plan(world, weights, temperature) / temperature, axis=1)


TUTORS = {
    "Boltzmann": lambda world, w, rng: softmax(rng.choice([3, 10, 30]) * plan(world, w), axis=1),
    "maximum entropy": maximum_entropy,
    "blundering": lambda world, w, rng: blundering(plan(world, w), rng.choice([0.02, 0.05, 0.2])),
    "Q-learner": q_learner,
    "short-sighted": lambda world, w, rng: blundering(plan(world, w, discount=0.5), 0.05),
}


def play(world, chances, choices, rng):
    """Walks of up to 20 steps from random cells, as lists of (state, action)."""
    moves, starts, walks = dynamics(world), np.flatnonzero(~world.mdp.terminal), []
    while choices:
        state, walk = rng.choice(starts), []
        while len(walk) < min(20, choices) and not world.mdp.terminal[state]:
            walk.append((state, rng.choice(4, p=chances[state])))
            state = rng.choice(len(moves), p=moves[walk[-1]])
        walks.append(walk)
        choices -= len(walk)
    return walks


def direction(weights):
    return weights / np.linalg.norm(weights, axis=-1, keepdims=True)


def some_reward(rng):
    """Half the time the book's kind, a treasure and four costs; otherwise any."""
    return np.append(1, -rng.random(4)) if rng.random() < 0.5 else rng.uniform(-1, 1, 5)


def trial(tutor, seed, choices=None):
    """One reward, map and tutor. Odd groups of four seeds give the features mixed units."""
    rng = np.random.default_rng([seed, len(tutor)])
    world = irl.GridWorld.random(seed=rng) if seed % 3 else irl.GridWorld.load()
    choices, true = choices or CHOICES[seed % 4], some_reward(rng)
    if tutor == "two people":
        people = [TUTORS["blundering"](world, w, rng) for w in (true, some_reward(rng))]
    else:
        people = [TUTORS[tutor](world, true, rng)]
    walks = [walk for each in people for walk in play(world, each, choices // len(people), rng)]
    units = UNITS if seed // 4 % 2 else 1
    shown = irl.GridWorld(world.cell_features * units, terminal=world.terminal)
    posterior = irl.infer(shown, walks, seed=rng, warn=False)
    draws, truth = direction(posterior.samples.reshape(-1, 5) * units), direction(true)
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    return {
        "tutor": tutor,
        "choices": choices,
        "mixed units": units is UNITS,
        "coverage": ((low <= truth) & (truth <= high)).mean(),
        "width": (high - low).mean(),
        "degrees off": np.degrees(np.arccos(direction(draws.mean(axis=0)) @ truth)),
        "converged": posterior.converged,
        "misfit": not posterior.fits,
        "draws": posterior.log_posterior.size,
    }


def coverage(trials=100, first=1000):
    seeds = range(first, first + trials)
    table = pd.DataFrame(trial(tutor, seed) for tutor in list(TUTORS)[:3] for seed in seeds)
    groups = ["tutor"], ["tutor", "choices"], ["mixed units"]
    return [table.groupby(group).mean(numeric_only=True) for group in groups]


def misfits(trials=40, first=1000):
    seeds, tutors = range(first, first + trials), ["Q-learner", "short-sighted", "two people"]
    table = pd.DataFrame(trial(tutor, seed, 2000) for tutor in tutors for seed in seeds)
    return [table.groupby("tutor").mean()]


def ranks(sampler, seed, choices=40):
    """The truth's rank among the draws, when reward and tutor both come from the prior."""
    rng = np.random.default_rng(seed)
    world, true = irl.GridWorld.random(4, dict.fromkeys("abc", 3)), direction(rng.normal(size=3))
    confidence = np.exp(rng.normal(4, 3))
    softness, lapse = expit(rng.normal([0, -3], [5, 1.75]))
    q = plan(world, true, softness / confidence)
    walks = play(world, (1 - lapse) * softmax(confidence * q, axis=1) + lapse / 4, choices, rng)
    posterior = irl.infer(world, walks, sampler=sampler, seed=seed, warn=False)
    weights, tutors = posterior.samples.reshape(-1, 3), posterior.tutors.reshape(-1, 3)
    tutors = tutors * np.linalg.norm(weights, axis=1, keepdims=True) ** [1, 0, 0]
    draws = np.hstack([direction(weights), tutors])
    return (draws < [*true, confidence, softness, lapse]).mean(axis=0)


def calibration(trials=100, first=1000):
    """Simulation-based calibration: the ranks are uniform, and the samplers agree on them."""
    seeds, names = range(first, first + trials), ["a", "b", "c", "confidence", "softness", "lapse"]
    found = {name: np.array([ranks(name, seed) for seed in seeds]) for name in ("walk", "nuts")}
    table = {f"{name}: p": stats.kstest(each, "uniform").pvalue for name, each in found.items()}
    table["mean gap in rank"] = np.abs(found["walk"] - found["nuts"]).mean(axis=0)
    return [pd.DataFrame(table, names)]


def loss(trials=50, first=1000):
    """The book's task: 20 choices from D7, and the 0-1 loss on them and on 20 new ones."""
    world, true, rows = irl.GridWorld.load(), np.array([1, -1, -0.2, -0.4, -0.6]), []
    for seed in range(first, first + trials):
        seen, new = (irl.Tutor(world, true).demonstrate("D7", 20, [seed, n]) for n in range(2))
        posterior = irl.infer(world, seen, seed=seed)
        weights = np.array([true, posterior.map, posterior.mean])
        rows.append([irl.policy_loss(world, weights, demo) for demo in (seen, new)])
    return [pd.DataFrame(np.mean(rows, axis=0), ["shown", "new"], ["true", "MAP", "mean"])]


if __name__ == "__main__":
    study = {each.__name__: each for each in (coverage, misfits, calibration, loss)}[sys.argv[1]]
    for result in study(*map(int, sys.argv[2:])):
        print(result.round(3).to_string(), end="\n\n")

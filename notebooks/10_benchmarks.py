# %% [markdown]
# # 10. How fast is it, and how does it grow?
#
# Speed is what lets a slider respond, and what puts thirty seeds behind an interval. This chapter
# times pacbook against the libraries that you might use instead, and then looks for the places
# where it slows down.
#
# Timings differ from run to run, so the default build leaves this chapter out and nbval does not
# compare them. `make benchmarks` installs the peers and runs it. Keep the machine quiet meanwhile.

# %%
import platform
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from dtaidistance import dtw_ndim
from quantecon.markov import DiscreteDP
from scipy import sparse

import pacbook as pb
from pacbook.book.timing import alone, cores, interrupt_delay, new_python, seconds

with warnings.catch_warnings(action="ignore"):  # about file formats that we do not use
    from tslearn.metrics import cdist_gak

# %% tags=["parameters"]
trajectories: int = 256  # in the race against the peers
proposals: int = 200_000  # in the PolicyWalk race
most: int = 10_000  # trajectories in the largest exact score; the estimate gets ten times as many
seed: int = 2027
output: str = ""  # a folder for this run's figures and tables

# %% tags=["nbval-ignore-output"]
book = pb.book.Chapter("10_benchmarks", globals())
libraries = ["numba", "numpy", "gymnasium", "tslearn", "dtaidistance", "quantecon"]
book.say(
    f"{joblib.cpu_count()} {platform.machine()} cores, {platform.system()}, Python "
    f"{platform.python_version()}; {', '.join(f'{name} {version(name)}' for name in libraries)}."
)

# %% [markdown]
# ## Against the peers
#
# Each race gives both sides one core and the same input, in this process. Compiled code is loaded
# first. Work that takes under a second is repeated, and its best time counts.
#
# ### Comparing trajectories
#
# The trajectories are Pacman's wanderings in the medium maze. For pacbook we time the whole
# `pb.tvs` call, from checking the input to the eigenvalues. The peers only fill a matrix.


# %%
def wanderings(count: int, shortest: int, longest: int, layout: str = "medium") -> tuple:
    env = gym.make("pacbook/Pacman-v0", layout=layout, ghosts=0, max_steps=longest)
    runs = pb.rollout(env, pb.train("heuristic", env).with_epsilon(0.7), count, seed=seed)
    steps = np.random.default_rng(seed).integers(shortest, longest + 1, count)
    return [cells[: n + 1] for cells, n in zip(runs, steps, strict=True)], pb.time_to_reach(env)


races = []


def race(what: str, peer: str, ours: float, theirs: float) -> None:
    races.append(
        {"what": what, "against": peer, "ours (ms)": 1e3 * ours, "theirs (ms)": 1e3 * theirs}
    )


# %%
ragged, reach = wanderings(trajectories, 100, 200)
even, _ = wanderings(trajectories, 150, 150)
points = [cells.astype(float) for cells in ragged]
pb.tvs(ragged[:2], reach), cdist_gak(points[:2])

with cores(1):
    gak = seconds(lambda: cdist_gak(points, sigma=50.0, n_jobs=1))
    race("TVS", "tslearn's GAK", seconds(lambda: pb.tvs(ragged, reach)), gak)
    race("TVS, no band", "tslearn's GAK", seconds(lambda: pb.tvs(ragged, reach, band=1)), gak)
    for name, cells in {"TVS": ragged, "TVS, equal lengths": even}.items():
        series = [states.astype(float) for states in cells]
        dtw = partial(dtw_ndim.distance_matrix_fast, series, window=31, parallel=False)
        race(name, "dtaidistance's DTW", seconds(partial(pb.tvs, cells, reach)), seconds(dtw))

# %% [markdown]
# tslearn's global alignment kernel (GAK) has no band, so the race without one is like for like.
# dtaidistance's dynamic time warping (DTW) gets a window of a fifth of the mean length. It also
# aligns pairs whose lengths are too far apart for our band, which we skip, so we race it at equal
# lengths too.
#
# Most of the gain comes from two things. The local kernel is looked up rather than computed, since
# a maze has few cells. And 32 pairs run in step, as the lanes of vector instructions.
#
# ### Playing and learning
#
# The yardstick is Gymnasium's Taxi, whose step is little more than a table look-up. All times are
# for 100,000 steps. The contenders take turns for ten rounds, so that a slow spell of the machine
# cannot favour one.


# %%
def stepping(env: gym.Env, steps: int = 100_000) -> Callable[[], None]:
    actions = np.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=seed)

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


env = gym.make("pacbook/Pacman-v0", layout="medium", ghosts=2)
learner = pb.train("q_learning", env, seed=seed)
contenders = {  # each with the steps that it takes
    "Taxi's step": (stepping(gym.make("Taxi-v4")), 100_000),
    "Pacman's env.step": (stepping(env), 100_000),
    "Q-learning": (partial(pb.train, "q_learning", env, seed), learner.knowledge.visits.sum()),
}
for name, agent in {"a learner": learner, "the heuristic": pb.train("heuristic", env)}.items():
    play = partial(pb.rollout, env, agent, 2000, seed)
    contenders[f"rollouts of {name}"] = play, play().lengths.sum()

with cores(1):
    rounds = pd.DataFrame(
        {name: 1e5 * seconds(work, 0.3) / steps for name, (work, steps) in contenders.items()}
        for _ in range(10)
    )
best = rounds.min()
for name, ours in best.drop("Taxi's step").items():
    race(name, "Taxi's step", ours, best["Taxi's step"])

# %% [markdown]
# ### Inverse RL
#
# Here the peer is PolicyWalk as one would write it with care in NumPy. It keeps the last policy and
# its successor features (chapter 7's $\mu$), and runs policy iteration only when that policy stops
# being greedy.


# %%
def numpy_policy_walk(world: pb.irl.World, demo: pb.irl.Demonstration) -> np.ndarray:
    rng, model, states = np.random.default_rng(seed), pb.irl.DEFAULT_LIKELIHOOD, world.mdp.states
    ahead = world.mdp.discount * world.mdp.transitions.toarray()
    phi, rows = world.features[:, 0], np.arange(states)

    def successors(policy: np.ndarray) -> np.ndarray:
        return np.linalg.solve(np.eye(states) - ahead[4 * rows + policy], phi)

    def solve(w: np.ndarray, policy: np.ndarray, psi: np.ndarray) -> tuple:
        while True:
            q = (phi @ w)[:, None] + (ahead @ (psi @ w)).reshape(states, 4)
            if (q.max(axis=1) <= q[rows, policy] + 1e-9).all():
                break
            policy = q.argmax(axis=1)
            psi = successors(policy)
        seen = q[demo.states]
        odds = np.exp(model.confidence * (seen - seen.max(axis=1, keepdims=True)))
        chosen = odds[np.arange(len(demo)), demo.actions] / odds.sum(axis=1)
        return np.log((1 - model.lapse) * chosen + model.lapse / 4).sum(), policy, psi

    point, samples = np.zeros(5, dtype=int), np.empty((proposals, 5))
    here = solve(point / 10, 0 * rows, successors(0 * rows))
    moves = np.eye(5, dtype=int)[rng.integers(5, size=proposals)]
    moves *= rng.choice([-1, 1], (proposals, 1))
    for i, threshold in enumerate(np.log(rng.random(proposals))):
        proposal = point + moves[i]
        if abs(proposal).max() <= 10:
            there = solve(proposal / 10, *here[1:])
            if threshold < there[0] - here[0]:
                point, here = proposal, there
        samples[i] = point / 10
    return samples


# %% tags=["nbval-ignore-output"]
true = [1, -1, -0.2, -0.4, -0.6]
world = pb.irl.GridWorld.load("default")
demo = pb.irl.Tutor(world, true).demonstrate("D7", 20, seed=seed)
exact = pb.irl.exact_posterior(world, demo)
walk = partial(pb.irl.policy_walk, world, demo, iterations=proposals, chains=1, warn=False)
walkers = {
    "NumPy": lambda: numpy_policy_walk(world, demo),
    "pacbook, the same moves": lambda: walk(moves="plain", warmup=0).samples[0],
    "pacbook, default moves": lambda: walk().samples[0],
}
walk(iterations=10)

rates = {}
for name, run in walkers.items():
    chains = []
    with cores(1):
        took = seconds(lambda run=run, chains=chains: chains.append(run()))
    rates[name] = {
        "seconds": took,
        "proposals a second": round(proposals / took),
        "effective samples a second": round(array_stats.ess(chains[0].T[:, None]).min() / took),
        "largest error of a mean": np.abs(chains[0].mean(axis=0) - exact.mean).max(),
    }
    if name != "NumPy":
        what = name.replace("pacbook", "PolicyWalk")
        race(what, "NumPy PolicyWalk", took, rates["NumPy"]["seconds"])
book.table(pd.DataFrame.from_dict(rates, orient="index"), "policy_walk")

# %% [markdown]
# Effective samples are those of the worst weight, and the error is against the exact posterior.
# They are the figures that matter: a proposal that goes nowhere is worth nothing, however quick.
#
# Last, policy iteration on a 50 × 50 grid world, against QuantEcon's sparse solver.


# %%
def scattered(size: int, features: int = 5) -> tuple[pb.irl.GridWorld, np.ndarray]:
    counts = {f"feature {n}": max(size**2 // (3 * features), 1) for n in range(features)}
    weights = np.append(1, -np.random.default_rng(seed).random(features - 1).round(1))
    counts["feature 0"] = max(size // 10, 1)
    return pb.irl.GridWorld.random(size, counts, terminal=None, seed=seed), weights


large, weights = scattered(50)
mdp = large.mdp.with_rewards(large.rewards(weights))
pairs = np.divmod(np.arange(mdp.legal.size), mdp.actions)
peer = DiscreteDP(mdp.rewards.ravel(), sparse.csr_matrix(mdp.transitions), mdp.discount, *pairs)
ours, theirs = partial(pb.mdp.policy_iteration, mdp), partial(peer.solve, "policy_iteration")
assert np.allclose(ours().values, theirs().v)
with cores(1):
    race("policy iteration", "QuantEcon", seconds(ours), seconds(theirs))

# %% tags=["nbval-ignore-output"]
results = pd.DataFrame(races)
results["times faster"] = results["theirs (ms)"] / results["ours (ms)"]
least, greatest = results["times faster"].agg(["min", "max"])
title = f"On one core, pacbook is {least:.1f} to {greatest:.0f} times as fast as its peers"
book.figure(pb.plots.speed.ratios(results, title=title), "peers")
book.table(results, "peers", digits=1)

# %% [markdown]
# ## Small inputs and large
#
# A race shows one input. Here is each public function on a usual input and on a demanding one,
# with every core allowed.

# %%
folder = tempfile.TemporaryDirectory()
scratch = Path(folder.name)
rng = np.random.default_rng(seed)

# A lattice of corridors as large as the arcade maze, with four ghosts.
cells = np.full((27, 29), ".")
cells[::2, ::2] = cells[[0, -1]] = cells[:, [0, -1]] = "%"
cells[25, 13], cells[13, 11:18:2], cells[1::24, 1::26] = "P", "G", "o"
arcade = gym.make("pacbook/Pacman-v0", layout=pb.pacman.Maze.parse("\n".join(map("".join, cells))))
small = gym.make("pacbook/Pacman-v0")

field = np.zeros((71, 71), dtype=bool)  # 5,041 states
roams = np.abs(rng.integers(71, size=(256, 1, 2)) + rng.integers(-1, 2, (256, 150, 2)).cumsum(1))
roams = np.minimum(roams, 140 - roams)
drifts = rng.normal(size=(256, 150, 4)).cumsum(axis=1)  # 38,400 distinct points

few, many = pb.Trajectories(ragged), pb.Trajectories(wanderings(10_000, 99, 99)[0])
for name, runs in {"few": few, "many": many}.items():
    runs.save(scratch / f"{name}.csv")
huge, huge_weights = scattered(100)
huge_demo = pb.irl.Tutor(huge, huge_weights).demonstrate((50, 50), 20, seed=seed)
rich, rich_weights = scattered(8, features=20)
rich_demo = pb.irl.Tutor(rich, rich_weights).demonstrate((4, 4), 20, seed=seed)

# %%
games = {"small maze": small, "arcade-sized maze": arcade}
episodes = {
    "256 ragged, in a maze": (ragged, reach),
    "256 over 5,000 states": (roams, field),
    "256 continuous, by a metric": (drifts, "euclidean"),
    "256 continuous, by a neighbour graph": (drifts, None),
    "16 of 3,000 steps": (rng.integers(9, size=(16, 3000)), 1 - np.eye(9)),
}
problems = {
    "8 × 8": (world, demo, true),
    "8 × 8, 20 features": (rich, rich_demo, rich_weights),
    "100 × 100": (huge, huge_demo, huge_weights),
}

jobs = {}
for size, game in games.items():
    for mode in pb.pacman.MODES:
        viewed = gym.make("pacbook/Pacman-v0", layout=game.unwrapped.maze, observation=mode)
        jobs[f"10,000 env steps, {mode}", size] = stepping(viewed, 10_000)
    vector = gym.make_vec("pacbook/Pacman-v0", 1000, layout=game.unwrapped.maze)
    vector.reset(seed=seed)
    jobs["a step of 1,000 vector envs", size] = partial(vector.step, rng.integers(4, size=1000))
    for method in pb.agents.LEARNERS:
        jobs[f"train {method}", size] = partial(pb.train, method, game)
    for method in ("heuristic", "expectimax"):
        jobs[f"256 games of {method}", size] = partial(
            pb.rollout, game, pb.train(method, game), 256
        )
for size, given in episodes.items():
    jobs["tvs", size] = partial(pb.tvs, *given)
    jobs["route_score", size] = partial(pb.route_score, *given)
jobs["compare", "two agents, 256 each"] = partial(pb.compare, {"a": ragged, "b": even}, reach)
jobs["modes", "256 ragged, in a maze"] = partial(pb.diversity.modes, ragged, reach)
for size, name in {"39,000 rows": "few", "a million rows": "many"}.items():
    jobs["read_trajectories", size] = partial(pb.read_trajectories, scratch / f"{name}.csv")
for size, (place, shown, w) in problems.items():
    short = {"iterations": 250, "warmup": 250, "warn": False}
    jobs["policy iteration", size] = partial(place.solve, w)
    jobs["policy_walk, 4 chains of 500", size] = partial(pb.irl.policy_walk, place, shown, **short)
    jobs["linear_program", size] = partial(pb.irl.asking.linear_program, place, shown)
jobs["policy_walk, until it converges", "8 × 8"] = partial(pb.irl.policy_walk, world, demo)
jobs["exact_posterior, 21⁵ points", "8 × 8"] = partial(pb.irl.exact_posterior, world, demo)

# %% tags=["nbval-ignore-output"]
breadth = pd.DataFrame(
    {"call": call, "input": size, "ms": 1e3 * seconds(work, budget=0.5)}
    for (call, size), work in jobs.items()
)
book.table(breadth.sort_values("call", kind="stable"), "breadth", digits=1)
slowest = breadth.loc[breadth["ms"].idxmax()]
book.say(f"The slowest is {slowest['call']} ({slowest['input']}), at {slowest['ms'] / 1e3:.0f} s.")

# %% [markdown]
# ### Widgets
#
# We move each widget's first slider through new values, or click one of its buttons, and time the
# redraw in the kernel.


# %% tags=["nbval-ignore-output"]
def sliding(widget: Any) -> list[Callable[[], None]]:
    slider = next(c for c in widget.children[0].children if "Slider" in type(c).__name__)
    if hasattr(slider, "options"):
        return [partial(setattr, slider, "index", index) for index in range(5)]
    values = [slider.min + slider.step * count for count in range(1, 6)]
    return [partial(setattr, slider, "value", value) for value in values]


player, maze = pb.train("q_learning", small), pb.time_to_reach(small)
shown, plots = pb.rollout(small, player), pb.plots
moves = {
    "play Pacman": [plots.pacman.PlayPacman(small).buttons["West"].click] * 5,
    "scrub a game": sliding(plots.pacman.scrub(pb.agents.replay(small, player))),
    "explore the scores": sliding(plots.diversity.explore(shown, maze)),
    "browse the modes": sliding(
        plots.diversity.browse_modes(pb.diversity.modes(shown, maze), maze.walls)
    ),
    "set the weights": sliding(plots.irl.explore_rewards(world, true)),
    "be the tutor": [plots.irl.TutorGame(world).moves["DOWN"].click] * 5,
}
redraws = {name: np.median([seconds(move, 0) for move in each]) for name, each in moves.items()}
book.table(1e3 * pd.Series(redraws, name="ms to redraw"), "widgets", digits=0)

# %% [markdown]
# ## Growth
#
# Each point below is a new process, so that its peak memory is its own. That peak includes Python
# and the libraries. We start at the usual size, and go to ten times as much.


# %%
def tvs_by_count(count: int) -> Callable[[], float]:
    given = wanderings(count, 100, 100)
    return lambda: pb.tvs(*given).score


def tvs_by_length(steps: int) -> Callable[[], float]:
    walks = np.random.default_rng(seed).integers(100, size=(256, steps))
    return lambda: pb.tvs(walks, 1 - np.eye(100)).score


def training_by_games(count: int) -> Callable[[], str]:
    return lambda: pb.train("q_learning", gym.make("pacbook/Pacman-v0"), episodes=count).label


def policy_walk_by_cells(count: int) -> Callable[[], np.ndarray]:
    place, w = scattered(round(count**0.5))
    shown = pb.irl.Tutor(place, w).demonstrate((4, 4), 20, seed=seed)
    return lambda: pb.irl.policy_walk(place, shown, iterations=2000, warn=False).mean


usual = {
    "TVS: 256 trajectories": (tvs_by_count, 256),
    "TVS: 100 steps": (tvs_by_length, 100),
    "Q-learning: 30,000 games": (training_by_games, 30_000),
    "PolicyWalk: 64 cells": (policy_walk_by_cells, 64),
}
growth = pd.DataFrame(
    {"usual size": name, "times the usual size": factor} | alone(prepare, size * factor, size)
    for name, (prepare, size) in usual.items()
    for factor in (1, 2, 4, 10)
).drop(columns="result")

# %% tags=["nbval-ignore-output"]
spans = growth.groupby("usual size", sort=False)["seconds"].agg(["first", "last"])
powers = np.log10(spans["last"] / spans["first"]).rename("power of the size that time follows")
title = f"Time grows as the size to a power of {powers.min():.1f} to {powers.max():.1f}"
book.figure(pb.plots.speed.growth(growth, title=title), "growth")
book.save(growth, "growth.csv")
book.table(powers, "powers", digits=1)

# %% [markdown]
# Every pair of trajectories is aligned, and every pair of steps within the band, so the TVS tends
# to be quadratic in both. At these sizes, fixed costs hide some of that. The eigenvalues are cubic
# in the count, and take over at some thousands of trajectories. Beyond that,
# `pb.diversity.estimate` works from subsamples. Here is the largest exact score that we would wait
# for, beside the estimate of it.


# %% tags=["nbval-ignore-output"]
def scoring(function: Callable, count: int, **options: str) -> Callable[[], float]:
    given = wanderings(count, 100, 100)
    return lambda: function(*given, **options).score


rows = []
for measure, function in {"TVS": pb.tvs, "route score": pb.route_score}.items():
    estimate = partial(scoring, pb.diversity.estimate, measure=measure)
    for how, prepare, count in [
        ("exact", partial(scoring, function), most),
        ("estimate", estimate, most),
        ("estimate", estimate, 10 * most),
    ]:
        rows.append(
            {"score": measure, "how": how, "trajectories": count} | alone(prepare, count, 8)
        )
scale = pd.DataFrame(rows)
book.table(scale, "scale")
exact_scores, estimates = scale["result"].to_numpy().reshape(2, 3).T[:2]
errors = estimates / exact_scores - 1
book.say(f"The estimate is off by {errors[0]:+.1%} for the TVS, and {errors[1]:+.1%} for routes.")

# %% [markdown]
# ## More cores
#
# Blocks of the similarity matrix and the runs of a sweep are independent jobs, which joblib shares
# out. With `joblib.parallel_config(backend="dask")` the same jobs go to a cluster.


# %% tags=["nbval-ignore-output"]
def infer(seed: int) -> dict[str, float]:
    return {
        "treasure": pb.irl.policy_walk(world, demo, iterations=4000, seed=seed, warn=False).mean[0]
    }


crowd, _ = wanderings(1000, 100, 200)
shared = {
    "TVS of 1,000 trajectories, no band": lambda: pb.tvs(crowd, reach, band=1),
    "a sweep of 60 PolicyWalks": lambda: pb.sweep(infer, seeds=60),
}
times = pd.DataFrame(index=list(shared))
for count in (1, 2):
    with cores(count):
        times[f"seconds on {count}"] = [seconds(work, budget=12) for work in shared.values()]
times["gain"] = times["seconds on 1"] / times["seconds on 2"]
book.table(times, "cores")

# %% [markdown]
# These are best times, so they leave out the second or two that worker processes take to start.
#
# ## Starting and stopping
#
# numba compiles each hot loop on first use, and keeps it on disk for every later kernel. We time a
# new Python process, first with an empty cache and then with a full one.

# %% tags=["nbval-ignore-output"]
starts = {
    "import pacbook": "",
    "a TVS": "pb.tvs([[0, 1], [1, 1]], [[0, 1.0], [1, 0]])",
    "training and a rollout": "import gymnasium; e = gymnasium.make('pacbook/Pacman-v0'); "
    "pb.rollout(e, pb.train('q_learning', e, episodes=100))",
    "a posterior": "pb.irl.policy_walk(pb.irl.GridWorld.load('default'), [('A2', 'LEFT')])",
}
waits = {
    name: {
        when: new_python(f"import pacbook as pb; {code}", NUMBA_CACHE_DIR=str(scratch / name))
        for when in ("first ever (s)", "cached (s)")
    }
    for name, code in starts.items()
}
book.table(pd.DataFrame.from_dict(waits, orient="index"), "start_up", digits=1)

# %% [markdown]
# Compiled code cannot hear an interrupt, so long work runs in short pieces. We interrupt some long
# calls two seconds in, and see how much longer they go on.

# %% tags=["nbval-ignore-output"]
long_work = {
    "tvs": lambda: pb.tvs(many, reach),
    "vendi_score": lambda: pb.vendi_score(np.eye(6000) / 2 + 0.5),
    "train": lambda: pb.train("q_learning", arcade, episodes=1_000_000),
    "rollout": lambda: pb.rollout(arcade, pb.train("expectimax", arcade), 100_000),
    "policy_walk": lambda: pb.irl.policy_walk(huge, huge_demo),
    "sweep": lambda: pb.sweep(infer, seeds=10_000),
}
delays = pd.Series({name: interrupt_delay(work, after=2) for name, work in long_work.items()})
book.table(delays.rename("seconds to stop"), "interrupts")
folder.cleanup()

# %% [markdown]
# ## What we found

# %% tags=["nbval-ignore-output"]
ratio = results.set_index(["what", "against"])["times faster"]
like_for_like = ratio["TVS, no band", "tslearn's GAK"]
book.say(
    f"- The alignment kernel is {like_for_like:.0f} times as fast as tslearn's, like for like. "
    f"The narrowest lead of all is {least:.1f} times, in {ratio.idxmin()[0]}.\n"
    f"- The exact TVS of {most:,} trajectories takes {scale['seconds'][0]:.0f} s and "
    f"{scale['peak MB'][0] / 1e3:.1f} GB, and their route score {scale['seconds'][3]:.0f} s and "
    f"{scale['peak MB'][3] / 1e3:.1f} GB. An estimate for {10 * most:,} takes "
    f"{scale['seconds'][2]:.0f} s.\n"
    f"- A second core gives at least {times['gain'].min():.1f} times the "
    f"speed, and an interrupt is heard within {delays.max():.1f} s.\n"
    "- pacbook is fastest on small, discrete worlds. Continuous states need every distance "
    "worked out, and PolicyWalk solves the whole MDP at each new point, so both cost much more."
)

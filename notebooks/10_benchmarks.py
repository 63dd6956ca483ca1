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
import contextlib
import os
import platform
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
import numpy as np
import pandas as pd
import psutil
from arviz_stats.base import array_stats
from dtaidistance import dtw_ndim
from joblib.externals.loky import ProcessPoolExecutor
from quantecon.markov import DiscreteDP
from scipy import sparse
from threadpoolctl import threadpool_limits

import pacbook as pb

with warnings.catch_warnings(action="ignore"):  # about file formats that we do not use
    from tslearn.metrics import cdist_gak

# %% tags=["parameters"]
trajectories: int = 256  # in the race of the TVS against its peers
proposals: int = 200_000  # in the PolicyWalk race
most: int = 10_000  # trajectories in the largest exact score; the estimates get five times as many
scale: float = 1.0  # multiplies every other size; 0.01 is a quick check that all of it runs
maze: str = "medium"  # where Pacman races Taxi: a built-in maze, or the path of a .lay file
seed: int = 2027
output: str = ""  # a folder for this run's figures and tables

# %%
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

# %%
Work = Callable[[], Any]
races = []


def sized(usual: float, least: int = 4) -> int:
    return max(round(usual * scale), least)


def seconds(work: Work, budget: float = 1.0) -> float:
    times: list[float] = []
    while sum(times) < budget * scale or not times:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


@contextlib.contextmanager
def cores(count: int) -> Iterator[None]:
    with joblib.parallel_config(n_jobs=count), threadpool_limits(count):
        yield


def race(what: str, peer: str, ours: float, theirs: float) -> None:
    times = {"ours (ms)": 1e3 * ours, "theirs (ms)": 1e3 * theirs, "times faster": theirs / ours}
    races.append({"what": what, "against": peer} | times)


# %% [markdown]
# ### Comparing trajectories
#
# There are two kinds of input: Pacman's wanderings in the medium maze, and noisy copies of eight
# smooth curves. For pacbook we time the whole call, from checking the input to the score. The peers
# only fill a matrix.


# %%
def wanderings(count: int, shortest: int, longest: int, layout: str = "medium") -> tuple:
    env = gym.make("pacbook/Pacman-v0", layout=layout, ghosts=0, max_steps=longest)
    runs = pb.rollout(env, pb.train("heuristic", env).with_epsilon(0.7), count, seed=seed)
    steps = np.random.default_rng(seed).integers(shortest, longest + 1, count)
    return [cells[: n + 1] for cells, n in zip(runs, steps, strict=True)], pb.time_to_reach(env)


def curves(count: int, dimensions: int = 2, points: int = 200) -> np.ndarray:
    rng = np.random.default_rng(seed)
    waves = np.sin(np.pi * np.linspace(0, 1, points)[:, None] * [0.5, 1, 2])
    shapes = rng.normal(size=(8, 3, dimensions))[np.arange(count) % 8]
    paths = waves @ rng.normal(shapes, 0.08)
    return rng.normal(paths, 0.02)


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

# %%
with cores(1):
    for dimensions in (2, 17):
        paths = curves(trajectories, dimensions)
        ours = seconds(partial(pb.tvs, paths, band=1), budget=8)
        theirs = seconds(partial(cdist_gak, paths, sigma=50.0, n_jobs=1))
        race(f"TVS in {dimensions}-D, no band", "tslearn's GAK", ours, theirs)
        for length in (200, 32):
            paths = curves(sized(1000), dimensions, length)
            pb.route_score(paths[:4])
            ours = seconds(partial(pb.route_score, paths))
            theirs = seconds(partial(dtw_ndim.distance_matrix_fast, paths, parallel=False))
            race(f"routes in {dimensions}-D, {length} points", "dtaidistance's DTW", ours, theirs)

# %% [markdown]
# tslearn's global alignment kernel (GAK) has no band, so the races without one are like for like.
# In the maze, dtaidistance's dynamic time warping (DTW) gets a window of a fifth of the mean
# length. It also aligns pairs whose lengths are too far apart for our band, which we skip, so we
# race it at equal lengths too.
#
# The route score first reduces each path to 32 points. So at 200 points its race compares what a
# user would call, and at 32 points it compares the same amount of work.
#
# Most of the gain is that many pairs run in step, as the lanes of vector instructions. In a maze
# the local kernel is also looked up rather than computed, since there are few cells.
#
# ### Playing and learning
#
# The yardstick is Gymnasium's Taxi, whose step is little more than a table look-up. All times are
# for 100,000 steps. The contenders take turns for ten rounds, so that a slow spell of the machine
# cannot favour one.


# %%
def stepping(env: gym.Env, steps: int) -> Callable[[], None]:
    actions = np.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=seed)

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=2)
learn, steps = partial(pb.train, "q_learning", env, seed, episodes=sized(10_000)), sized(100_000)
learner = pb.train("q_learning", env, seed, episodes=sized(30_000))
contenders = {  # each with the steps that it takes
    "Taxi's step": (stepping(gym.make("Taxi-v4"), steps), steps),
    "Pacman's env.step": (stepping(env, steps), steps),
    "Q-learning": (learn, learn().knowledge.visits.sum()),
}
for name, agent in {"a learner": learner, "the heuristic": pb.train("heuristic", env)}.items():
    play = partial(pb.rollout, env, agent, sized(2000), seed)
    contenders[f"rollouts of {name}"] = play, play().lengths.sum()

with cores(1):
    rounds = pd.DataFrame(
        {name: 1e5 * seconds(work, 0.3) / steps for name, (work, steps) in contenders.items()}
        for _ in range(sized(10, 1))
    )
best = rounds.min()
for name, ours in best.drop("Taxi's step").items():
    race(name, "Taxi's step", ours, best["Taxi's step"])

# %% [markdown]
# A deep policy is as fast as PyTorch lets it be. Here the question is what recording costs, beside
# Stable-Baselines3's `evaluate_policy`, which records nothing. Both play eight pendulums at once.

# %%
book.needs(find_spec("stable_baselines3") is not None, "This race needs the `deep` extra.")
from stable_baselines3 import PPO  # noqa: E402
from stable_baselines3.common import env_util, evaluation  # noqa: E402

pendulums, games = env_util.make_vec_env("Pendulum-v1", 8), 8 * sized(4, 1)
model = PPO("MlpPolicy", pendulums, seed=seed, device="cpu")
record = partial(pb.rollout, pendulums, model, games, deterministic=False)
evaluate = partial(evaluation.evaluate_policy, model, pendulums, games, deterministic=False)
with cores(1):
    turns = [(seconds(record, 0), seconds(evaluate, 0)) for _ in range(sized(10, 1))]
race("rollouts of PPO", "evaluate_policy", *np.min(turns, axis=0))

# %% [markdown]
# ### Inverse RL
#
# The peer is the textbook PolicyWalk, on a lattice and with a given tutor, as
# one would write it with care in NumPy. It keeps the last policy and its successor features
# (chapter 7's $\mu$), and runs policy iteration only when that policy stops being greedy.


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


# %%
true = [1, -1, -0.2, -0.4, -0.6]
world = pb.irl.GridWorld.load("default")
demo = pb.irl.Tutor(world, true).demonstrate("D7", 20, seed=seed)
textbook = {"likelihood": pb.irl.DEFAULT_LIKELIHOOD, "step": 0.1}
exact = pb.irl.exact_posterior(world, demo, **textbook)
walk = partial(
    pb.irl.policy_walk, world, demo, iterations=proposals, chains=1, warn=False, **textbook
)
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
# pacbook's default call does more than this peer can, since it also learns the tutor. Its time is
# in the next section.
#
# Last, policy iteration on a 50 × 50 grid world, against QuantEcon's sparse solver.


# %%
def scattered(size: int, features: int = 5) -> tuple[pb.irl.GridWorld, np.ndarray]:
    counts = {f"feature {n}": max(size**2 // (3 * features), 1) for n in range(features)}
    weights = np.append(1, -np.random.default_rng(seed).random(features - 1).round(1))
    counts["feature 0"] = max(size // 10, 1)
    return pb.irl.GridWorld.random(size, counts, terminal=None, seed=seed), weights


large, weights = scattered(sized(50, 8))
mdp = large.mdp.with_rewards(large.rewards(weights))
pairs = np.divmod(np.arange(mdp.legal.size), mdp.actions)
peer = DiscreteDP(mdp.rewards.ravel(), sparse.csr_matrix(mdp.transitions), mdp.discount, *pairs)
ours, theirs = partial(pb.mdp.policy_iteration, mdp), partial(peer.solve, "policy_iteration")
assert np.allclose(ours().values, theirs().v)
with cores(1):
    race("policy iteration", "QuantEcon", seconds(ours), seconds(theirs))

# %%
results = pd.DataFrame(races)
ratio = results.set_index(results["what"] + " against " + results["against"])["times faster"]
ax = pb.plots.style.axes(height=5.6)
bars = ax.barh(ratio.index, ratio - 1, left=1, log=True)
ax.bar_label(bars, [f"{times:.3g}×" for times in ratio], padding=3)
ax.set(xlabel="times faster", xlim=(0.8, 3 * ratio.max()), ylim=(len(ratio), -1))
ax.xaxis.set_major_formatter("{x:g}")
span = f"On one core, pacbook is {ratio.min():.1f} to {ratio.max():.0f} times as fast as its peers"
book.figure(ax, "peers", span)
book.table(results, "peers", digits=1)

# %% [markdown]
# ## The usual size, and ten times that
#
# A race shows one input. Here is each call that does real work, with its defaults and every core,
# on a usual input and on one ten times as large.

# %%
folder = tempfile.TemporaryDirectory()
scratch = Path(folder.name)
small = gym.make("pacbook/Pacman-v0")
player, corridors = pb.train("q_learning", small), pb.time_to_reach(small)
irl, asking, diversity = pb.irl, pb.irl.asking, pb.diversity


def forward_calls(count: int) -> dict[str, Work]:
    runs, paths = pb.rollout(small, player, count, seed), curves(count)
    repeated = pb.rollout(small, player.with_epsilon(0.02), count, seed, repeats=4)
    runs.save(log := scratch / f"{count}.csv")
    vector = gym.make_vec("pacbook/Pacman-v0", count)
    vector.reset(seed=seed)
    calls = {
        "a step of the vector env": partial(vector.step, np.zeros(count, int)),
        "rollout of a learner": partial(pb.rollout, small, player, count),
        "rollout of expectimax": partial(pb.rollout, small, pb.train("expectimax", small), count),
        "rollout of a function": partial(pb.rollout, gym.make("Taxi-v4"), lambda _: 0, count),
        "save as CSV": partial(runs.save, log),
        "read_trajectories": partial(pb.read_trajectories, log),
        "compare, with repeats": partial(pb.compare, {"a": runs, "b": repeated}, corridors),
    }
    for kind, (episodes, near) in {"maze": (runs, corridors), "continuous": (paths, None)}.items():
        for score in (pb.tvs, pb.route_score, diversity.modes, diversity.most_diverse):
            calls[f"{score.__name__}, {kind}"] = partial(score, episodes, near)
        calls[f"overlap, {kind}"] = partial(diversity.overlap, episodes[::2], episodes[1::2], near)
        calls[f"by_sigma, {kind}"] = pb.route_score(episodes, near).by_sigma
    return calls | {"compare, continuous": partial(pb.compare, {"a": paths})}


def training_calls(count: int) -> dict[str, Work]:
    return {f"train {m}": partial(pb.train, m, small, episodes=count) for m in pb.agents.LEARNERS}


def inverse_calls(cells: int) -> dict[str, Work]:
    place, weights = scattered(round(cells**0.5))
    tutor = irl.Tutor(place, weights)
    shown = [tutor.demonstrate((x, 3 - x), 10, seed=seed) for x in range(2)]
    short = {} if scale >= 1 else {"iterations": 50, "warn": False}
    posterior = irl.infer(place, shown, **short)
    calls = {
        "policy iteration": partial(place.solve, weights),
        "infer": partial(irl.infer, place, shown, **short),
        "textbook policy_walk": partial(irl.policy_walk, place, shown, **textbook, **short),
        "anneal": partial(irl.anneal, place, shown),
        "posterior.predict": partial(posterior.predict, place),
        "posterior.policy, risk 0.95": partial(posterior.policy, place, risk=0.95),
        "information_gain": partial(asking.information_gain, place, posterior),
        "linear_program": partial(asking.linear_program, place, shown),
    }
    longer = {
        "held_out": partial(irl.held_out, place, shown, folds=2),
        "ask_actively, 3 questions": partial(asking.ask_actively, tutor, place, 3),
    }
    return calls | (longer if scale >= 1 else {})


# %%
families = [
    (forward_calls, 4 * sized(64, 2), "episodes"),
    (training_calls, sized(30_000), "games"),
    (inverse_calls, sized(64, 16), "cells"),
]
rows = []
for calls, usual, unit in families:
    larger = calls(10 * usual)
    for name, work in calls(usual).items():
        seconds(work, 0)
        times = {"seconds": seconds(work, 0.3), "at ten times": seconds(larger[name], 0.3)}
        rows.append({"call": name, "usual size": f"{usual:,} {unit}"} | times)
breadth = pd.DataFrame(rows).set_index("call")
book.table(breadth, "breadth", digits=3)
slowest = breadth["at ten times"].nlargest(3)
book.say(f"The slowest are {'; '.join(f'{name}, {s:.0f} s' for name, s in slowest.items())}.")

# %% [markdown]
# ### Widgets
#
# We move each widget's first slider through new values, or click one of its buttons, and time the
# redraw in the kernel. A widget that takes over a fifth of a second says that it is working.


# %%
def sliders(widget: Any) -> Iterator[Any]:
    if "Slider" in type(widget).__name__:
        yield widget
    for child in getattr(widget, "children", ()):
        yield from sliders(child)


def sliding(widget: Any) -> list[Work]:
    slider = next(sliders(widget))
    if hasattr(slider, "options"):
        return [partial(setattr, slider, "index", index) for index in range(5)]
    return [partial(setattr, slider, "value", slider.min + slider.step * n) for n in range(1, 6)]


shown, plots = pb.rollout(small, player, sized(256, 16)), pb.plots
found = diversity.modes(shown, corridors)
game = plots.irl.TutorGame(world)
moves = {
    "play Pacman": [plots.pacman.PlayPacman(small).buttons["West"].click] * 5,
    "scrub a game": sliding(plots.pacman.scrub(pb.agents.replay(small, player))),
    "explore the scores": sliding(plots.diversity.explore(shown, corridors)),
    "browse the modes": sliding(plots.diversity.browse_modes(found, corridors.walls)),
    "set the weights": sliding(plots.irl.explore_rewards(world, true)),
    "be the tutor, until the posterior has settled": [
        lambda: (game.moves["DOWN"].click(), game.posterior)
    ]
    * sized(3, 1),
}
redraws = {name: np.median([seconds(move, 0) for move in each]) for name, each in moves.items()}
book.table(1e3 * pd.Series(redraws, name="ms to redraw"), "widgets", digits=0)

# %% [markdown]
# ## The largest inputs
#
# Each run below is a new process, so that its peak memory is its own. That peak includes Python,
# the libraries and the input.


# %%
def timed(prepare: Callable[[int], Work], size: int) -> dict[str, Any]:
    prepare(40)()  # loads the compiled code
    work, started = prepare(size), time.perf_counter()
    return {"result": work(), "seconds": time.perf_counter() - started}


def alone(prepare: Callable[[int], Work], size: int) -> dict[str, Any]:
    if scale < 1:
        return timed(prepare, size) | {"peak MB": psutil.Process().memory_info().rss / 1e6}
    with ProcessPoolExecutor(max_workers=1) as worker:
        process = psutil.Process(worker.submit(os.getpid).result())
        run, peak = worker.submit(timed, prepare, size), 0
        while not wait([run], timeout=0.02).done:
            peak = max(peak, process.memory_info().rss)
        return run.result() | {"peak MB": peak / 1e6}


# %% [markdown]
# First, larger and larger grids, with a tenth of their cells blocked. Thirty-two walkers cross each
# from the left edge to the right. Past a few thousand visited cells a table of all their distances
# would not pay, and pacbook works out only those that it needs.


# %%
def crossings(score: Callable, side: int) -> Work:
    rng = np.random.default_rng(seed)
    walls, walks = rng.random((side, side)) < 0.1, []
    for y in rng.integers(side, size=32):
        steps = np.array([(1, 0), (1, 0), (0, 1), (0, -1)])[rng.integers(4, size=2 * side)]
        walks.append((np.array([0, y]) + steps.cumsum(axis=0)).clip(0, side - 1))
        walls[tuple(walks[-1].T)] = False
    return lambda: score(walks, walls).score


growth = pd.DataFrame(
    {"call": score.__name__, "side of the grid": side} | alone(partial(crossings, score), side)
    for score in (pb.tvs, pb.route_score)
    for side in sorted({sized(side, 8) for side in (60, 125, 250, 350, 500)})
).drop(columns="result")
figure, panels = pb.plots.style.panels(1, 2)
for ax, cost in zip(panels, ("seconds", "peak MB"), strict=True):
    pb.plots.charts.curve(growth, "side of the grid", cost, "call", ax=ax).set_ylim(bottom=0)
book.figure(figure, "growth", "Time and memory on larger grids")
book.table(growth, "growth", digits=1)

# %% [markdown]
# Every pair of trajectories is aligned, so both scores are quadratic in the count. The TVS's
# eigenvalues are cubic, and take over at some thousands. Beyond the exact scores there are
# estimates from subsamples, which we check against the largest exact ones.


# %%
def in_a_maze(score: Callable, count: int) -> Work:
    given = wanderings(count, 100, 100)
    return lambda: score(*given).score


def continuous(score: Callable, count: int) -> Work:
    paths = curves(count)
    return lambda: score(paths).score


def modes_of_curves(count: int) -> Work:
    paths = curves(count)
    return lambda: len(pb.diversity.modes(paths).table)


def posterior_on_a_map(cells: int) -> Work:
    place, weights = scattered(round(cells**0.5))
    shown = pb.irl.Tutor(place, weights).demonstrate((int(cells**0.5) // 2,) * 2, 20, seed=seed)
    short = {} if scale >= 1 else {"iterations": 50}
    return lambda: pb.irl.infer(place, shown, warn=False, **short).converged


estimated_routes = partial(pb.diversity.estimate, measure="route score")
largest = {
    "TVS in a maze": (partial(in_a_maze, pb.tvs), most),
    "TVS in a maze, estimated": (partial(in_a_maze, pb.diversity.estimate), most),
    "route score of curves": (partial(continuous, pb.route_score), most),
    "route score of curves, estimated": (partial(continuous, estimated_routes), most),
    "route score of more curves": (partial(continuous, pb.route_score), 5 * most),
    "modes of more curves": (modes_of_curves, 5 * most),
    "a posterior on a map: converged?": (posterior_on_a_map, sized(10_000, 40)),
}
rows = {name: {"size": size} | alone(prepare, size) for name, (prepare, size) in largest.items()}
large_runs = pd.DataFrame.from_dict(rows, orient="index")
book.table(large_runs, "scale")
scores = large_runs["result"].to_numpy(float)
errors = scores[[1, 3]] / scores[[0, 2]] - 1
book.say(f"The estimate is off by {errors[0]:+.1%} for the TVS, and {errors[1]:+.1%} for routes.")

# %% [markdown]
# ## More cores
#
# Blocks of the similarity matrix and the runs of a sweep are independent jobs, which joblib shares
# out. With `joblib.parallel_config(backend="dask")` the same jobs go to a cluster.


# %%
def walk_once(seed: int) -> dict[str, float]:
    return {"treasure": pb.irl.policy_walk(world, demo, seed=seed, warn=False, **textbook).mean[0]}


crowd, many = wanderings(sized(1000), 100, 200)[0], curves(sized(2500))
shared = {
    "TVS in a maze, no band": lambda: pb.tvs(crowd, reach, band=1),
    "route score of curves": lambda: pb.route_score(many),
    "a sweep of PolicyWalks": lambda: pb.sweep(walk_once, seeds=sized(30, 1)),
}
times = pd.DataFrame(index=list(shared))
for count in (1, 2):
    with cores(count):
        times[f"seconds on {count}"] = [seconds(work, budget=6) for work in shared.values()]
times["gain"] = times["seconds on 1"] / times["seconds on 2"]
book.table(times, "cores")

# %% [markdown]
# These are best times, so they leave out the second or two that worker processes take to start.
#
# ## Starting and stopping
#
# numba compiles each hot loop on first use, and keeps it on disk for every later kernel. We time a
# new Python process, first with an empty cache and then with a full one. The last row is
# the command that writes a report on a file of 256 games.


# %%
def new_python(*arguments: object, cache: str) -> float:
    variables = os.environ | {"NUMBA_CACHE_DIR": str(scratch / cache)}
    run = partial(subprocess.run, env=variables, cwd=scratch, check=True, capture_output=True)
    return seconds(partial(run, [sys.executable, *map(str, arguments)]), 0)


first_example = """import gymnasium as gym, pacbook as pb
env = gym.make("pacbook/Pacman-v0", layout="small", ghosts=2)
agents = {name: pb.train(name, env, seed=0) for name in ("heuristic", "q_learning")}
runs = {name: pb.rollout(env, agent, episodes=256, seed=42) for name, agent in agents.items()}
pb.compare(runs, pb.time_to_reach(env))"""
second_example = """import pacbook as pb
world = pb.irl.GridWorld.load("default")
demo = pb.irl.Tutor(world, [1, -1, -0.2, -0.4, -0.6]).demonstrate("D7", steps=20, seed=0)
print(pb.irl.infer(world, demo, seed=0))"""
shown.save(scratch / "games.csv")
command = "from pacbook.book.cli import main; raise SystemExit(main())"
starts = {
    "import pacbook": ["-c", "import pacbook"],
    "train, play and compare": ["-c", first_example],
    "infer a reward": ["-c", second_example],
    "pacbook build 09": ["-c", command, "build", "09", "-p", "trajectories", "games.csv"],
}
waits = {
    name: {when: new_python(*code, cache=name) for when in ("first ever (s)", "cached (s)")}
    for name, code in list(starts.items())[: sized(4, 1)]
}
book.table(pd.DataFrame.from_dict(waits, orient="index"), "start_up", digits=1)

# %% [markdown]
# Compiled code cannot hear an interrupt, so long work runs in short pieces. We interrupt some long
# calls two seconds in, and see how much longer they go on.


# %%
def interrupt_delay(work: Work, after: float = 2) -> float:
    timer = threading.Timer(after, signal.raise_signal, [signal.SIGINT])
    due = time.perf_counter() + after
    timer.start()
    try:
        while True:
            work()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    finally:
        timer.cancel()


crowd, many = wanderings(sized(8000), 100, 100)[0], curves(sized(9000))
long_work = {
    "train": lambda: pb.train("q_learning", env, episodes=1_000_000),
    "tvs": lambda: pb.tvs(crowd, reach),
    "route_score": lambda: pb.route_score(many),
    "vendi_score": lambda: pb.vendi_score(np.eye(3000) / 2 + 0.5),
    "rollout": lambda: pb.rollout(env, pb.train("expectimax", env), 100_000),
    "infer": lambda: pb.irl.infer(world, demo, iterations=200_000),
    "sweep": lambda: pb.sweep(walk_once, seeds=10_000),
}
chosen = list(long_work.items())[: sized(7, 1)]
delays = pd.Series({name: interrupt_delay(work) for name, work in chosen})
book.table(delays.rename("seconds to stop"), "interrupts")
folder.cleanup()

# %% [markdown]
# ## What we found

# %%
in_step = ratio.filter(regex="TVS|routes")
book.claim(
    in_step > 1,
    f"pacbook compares trajectories {in_step.min():.0f} to {in_step.max():.0f} times as fast as "
    f"its peers. The narrowest of those leads is {in_step.idxmin()}.",
)
book.say(
    f"The exact TVS of {most:,} trajectories takes {large_runs['seconds'].iloc[0]:.0f} s and "
    f"{large_runs['peak MB'].iloc[0] / 1e3:.1f} GB. The route score and the modes of {5 * most:,} "
    f"continuous paths take {large_runs['seconds'].iloc[4:6].sum():.0f} s together, and "
    f"{large_runs['peak MB'].iloc[4:6].max() / 1e3:.1f} GB.\n\n"
    f"A second core gives at least {times['gain'].min():.1f} times the speed, and an interrupt is "
    f"heard within {delays.max():.1f} s."
)

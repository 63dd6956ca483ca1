# %% [markdown]
# # 6. What makes that inference better or worse?
#
# Chapter 5 inferred one reward from one demonstration. Here we repeat that experiment many times,
# and change one thing at a time: the model of the tutor, the length of the walk, the prior, the map
# and the tutor itself. Which of them matter?

# %%
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
seeds: int = 30  # repeats of each setting
baseline_seeds: int = 40  # repeats with the library's default settings
weights: str = "1, -1, -0.2, -0.4, -0.6"  # of treasure, bomb, mud, water and mountain
start: str = "D7"  # the cell in which the tutor starts
observations: int = 20  # choices that we watch
error: float = 0.05  # the chance that the tutor takes a worse action
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("06_irl_pipelines", globals())
irl, plots = pb.irl, pb.plots.irl
default_map = irl.GridWorld.load("default")
true = default_map.weight_array([float(weight) for weight in weights.split(",")])

# %% [markdown]
# ## Three losses, between two yardsticks
#
# We judge an inferred reward by its optimal policy, in three ways.
#
# - The **loss on the demonstration** counts the tutor's actions that the policy would not take. It
#   can be flattered, since the reward was fitted to those very actions.
# - The **loss on fresh ones** does the same on new demonstrations from the same start.
# - The **value lost** is what the policy gives up under the true reward, averaged over every cell.
#   It alone sees the parts of the map that the tutor does not visit.
#
# Both counts are per 20 actions. A loss means little without yardsticks, so every figure also shows
# **chance**, a reward drawn at random, and the **true reward**, which loses only the tutor's own
# mistakes.

# %%
SEEN, FRESH, VALUE = LOSSES = ["loss on the demonstration", "loss on fresh ones", "value lost"]


def judge(
    rewards: dict[str, np.ndarray], demo: irl.Demonstration, fresh: list[irl.Demonstration]
) -> list[dict[str, Any]]:
    world, stack = demo.world, np.array(list(rewards.values()))
    seen = irl.policy_loss(world, stack, demo) * 20 / len(demo)
    unseen = irl.policy_loss(world, stack, fresh) / len(fresh)
    rows = zip(rewards, seen, unseen, irl.value_loss(world, stack, true), strict=True)
    return [dict(zip(["reward", *LOSSES], row, strict=True)) for row in rows]


# %% [markdown]
# One **trial** makes a demonstration, infers rewards from it, and judges them. To afford thousands
# of trials we mostly use a short run of PolicyWalk, and compare it with a full one below.

# %%
SHORT = {"chains": 8, "warmup": 160, "iterations": 120, "warn": False}


def sample(demo: irl.Demonstration, **options: Any) -> dict[str, np.ndarray]:
    posterior = irl.policy_walk(demo.world, demo, **SHORT, **options)
    return {"MAP": posterior.map, "posterior mean": posterior.mean}


def trial(
    seed: int,
    world: irl.GridWorld = default_map,
    start: str | None = start,
    observations: int = observations,
    error: float = error,
    infer: Any = sample,
    **options: Any,
) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    tutor = irl.Tutor(world, true, error)
    yardsticks = {"true reward": true, "chance": rng.uniform(-1, 1, len(true))}
    fresh = [tutor.demonstrate(start, 20, seed=rng) for _ in range(3)]
    demo = tutor.demonstrate(start, observations, seed=rng)
    return judge(infer(demo, seed=rng, **options) | yardsticks, demo, fresh)


# %% [markdown]
# `pb.sweep` runs a function for every setting and seed, on all cores, and returns one tidy table. A
# **pipeline** is such a sweep and its figure. Bands and bars are 95% intervals over the seeds.


# %%
def report(table: pd.DataFrame, x: str, name: str, title: str, **style: Any) -> pd.DataFrame:
    book.figure(plots.losses(table, x, LOSSES, title=title, **style), name)
    book.save(table, f"{name}_by_seed.csv")
    means = table.groupby(["reward", x], sort=False)[LOSSES].mean()
    wide = means.unstack(sort=False)
    book.table(pd.concat({loss: wide[loss] for loss in (FRESH, VALUE)}, names=["loss"]), name)
    return wide


# %% [markdown]
# ## The defaults
#
# First the library as it comes, with every run continued until it converges.


# %%
def converge(demo: irl.Demonstration, seed: Any) -> dict[str, np.ndarray]:
    posterior = irl.policy_walk(demo.world, demo, seed=seed)
    assert posterior.rhat.max() < 1.05 or not book.at_defaults
    short = {f"{name}, short run": w for name, w in sample(demo, seed=seed).items()}
    return {"MAP": posterior.map, "posterior mean": posterior.mean, **short}


baseline = pb.sweep(partial(trial, infer=converge), seeds=baseline_seeds)
book.save(baseline, "defaults_by_seed.csv")
usual = baseline.groupby("reward", sort=False)[LOSSES].mean()
book.table(usual, "defaults")

paired = baseline.pivot(index="seed", columns="reward")
for reward, loss, most in [("MAP", SEEN, 0.5), ("posterior mean", FRESH, 1.0)]:
    excess = paired[loss, reward] - paired[loss, "true reward"]
    low, high = pb.intervals.mean_interval(excess)
    book.say(
        f"The {reward}'s {loss} is {excess.mean():+z.2f} from the true reward's "
        f"(95% interval {low:+z.2f} to {high:+z.2f})."
    )
    if book.at_defaults:
        assert excess.mean() <= most
        assert abs(usual[loss][f"{reward}, short run"] - usual[loss][reward]) < 0.2

# %% [markdown]
# The inferred rewards predict the tutor almost as well as its own reward does, and for this purpose
# the short runs are as good as the long ones. The posterior mean loses less value than the MAP,
# which is free to take any weight that the demonstration leaves open.
#
# ## How to learn nothing
#
# It is easy to run PolicyWalk and get no more than a guess. Take a softmax with a confidence of 1,
# walk one chain of single steps for 500 iterations, and report where it ends. We set that beside
# two repairs: the default likelihood, and then the library's warm-up and longer moves as well.


# %%
def last_points(demo: irl.Demonstration, iterations: int, seed: Any) -> dict[str, np.ndarray]:
    walk = partial(irl.policy_walk, demo.world, demo, chains=1, seed=seed, warn=False)
    plain = partial(walk, moves="plain", warmup=0, iterations=iterations)
    runs = {
        "confidence 1": plain(likelihood=irl.Boltzmann(1)),
        "default likelihood": plain(),
        "and longer moves": walk(warmup=iterations // 2, iterations=iterations // 2),
    }
    return {name: run.samples[0, -1] for name, run in runs.items()}


table = pb.sweep(partial(trial, infer=last_points), seeds=seeds, iterations=[100, 500, 2000])
title = "At confidence 1, no number of iterations predicts the tutor"
fresh = report(table, "iterations", "iterations", title, log_x=True)[FRESH]
if book.at_defaults:
    assert (fresh.loc["confidence 1"] > 0.8 * fresh.loc["chance"]).all()
    assert fresh.loc["and longer moves", 500] < fresh.loc["default likelihood", 500] / 2

# %% [markdown]
# Walking longer cannot help the first curve, because the fault is in the posterior that it samples.
# A confidence only means something next to the gaps between action values, and here they are tiny.

# %%
tutor = irl.Tutor(default_map, true, error)
route = tutor.demonstrate(start, 1000, seed=0).states
ranked = np.sort(tutor.q[route], axis=1)
believed = irl.Boltzmann(1).probabilities(tutor.q)[route].max(axis=1).mean()
book.say(
    f"Along the tutor's route, the median gap between the best action and the next is "
    f"{np.median(ranked[:, -1] - ranked[:, -2]):.3f}. So at confidence 1, even the true reward "
    f"gives the best action a probability of {believed:.2f}, where a blind choice gives 0.25."
)
if book.at_defaults:
    assert believed < 0.3

# %% [markdown]
# To such a model the tutor is all but acting at random. It can rule out rewards under which the
# moves would be disastrous, and little else, so a draw from its posterior is close to a guess.
#
# The second curve has the opposite trouble. Its posterior is sharp, but nearly all of the lattice
# is flat, and single steps take thousands of iterations to stumble on the right region.

# %%
demo = tutor.demonstrate(start, observations, seed=0)
points = irl.Uniform().sample(2000, len(true))
nudged = points + 0.1 * np.tile(np.eye(len(true)), (400, 1))
here, there = irl.log_likelihood(default_map, [points, nudged], demo)
flat = np.mean(np.abs(here - there) < 0.1)
book.say(f"From a random point, {flat:.0%} of single steps change the log likelihood by under 0.1.")
if book.at_defaults:
    assert flat > 0.75

# %% [markdown]
# ## The model of the tutor
#
# How high should the confidence be, and do we need the lapse rate?


# %%
def with_confidence(confidence: float, seed: int) -> list[dict[str, Any]]:
    def infer(demo: irl.Demonstration, seed: Any) -> dict[str, np.ndarray]:
        models = {f"MAP, lapse {lapse}": irl.Boltzmann(confidence, lapse) for lapse in (0, 0.06)}
        return {name: sample(demo, seed=seed, likelihood=m)["MAP"] for name, m in models.items()}

    return trial(seed, infer=infer)


table = pb.sweep(with_confidence, seeds=seeds, confidence=[1, 10, 100, 1000])
title = "The model needs high confidence, and room for blunders"
fresh = report(table, "confidence", "confidence", title, log_x=True)[FRESH]
if book.at_defaults:
    assert fresh.loc["MAP, lapse 0.06", 1000] < fresh.loc["MAP, lapse 0"].min() - 0.5

# %% [markdown]
# Without lapses, a confident model must bend the reward to explain each mistake. With them, 100 and
# 1000 predict about equally well, so we look further. We ask how much probability each gives to the
# true weight of mud, the one that the demonstration says most about. We add the tutor's own model,
# **epsilon-greedy**, in which every worse action is equally likely. And we add a **soft** tutor,
# which picks at random among actions of similar value.


# %%
def audition(habits: irl.Likelihood, model: irl.Likelihood, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    demo = irl.Tutor(default_map, true, likelihood=habits).demonstrate(start, observations, rng)
    posterior = irl.policy_walk(default_map, demo, likelihood=model, seed=rng, **SHORT)
    mud = posterior.marginals[2, np.abs(posterior.values - true[2]).argmin()]
    return {VALUE: irl.value_loss(default_map, posterior.mean, true), "P(true mud weight)": mud}


tutors = {"blundering": irl.EpsilonGreedy(error), "soft": irl.Boltzmann(30)}
models = {
    "c = 100, lapse 0.06": irl.Boltzmann(100, 0.06),
    "c = 1000, lapse 0.06": irl.Boltzmann(1000, 0.06),
    "epsilon-greedy": irl.EpsilonGreedy(0.05),
}
table = pb.sweep(audition, seeds=seeds, habits=tutors, model=models).rename(
    columns={"habits": "tutor"}
)
book.save(table, "likelihoods_by_seed.csv")
rivals = table.drop(columns="seed").groupby(["tutor", "model"]).mean()
book.table(rivals, "likelihoods")
if book.at_defaults:
    belief = rivals.loc["blundering", "P(true mud weight)"]
    assert belief.iloc[0] < belief.iloc[1:].min() / 4
    assert rivals.loc["soft", VALUE].is_monotonic_increasing

# %% [markdown]
# No model wins everywhere. A confidence of 100 all but rules out the truth: under the true weights
# the tutor's route is a close call, and that model prefers rewards that make it a clear one.
# Epsilon-greedy suits the tutor that it describes, but loses the most on the soft one. The default,
# a confidence of 1000 with a lapse rate of 0.06, lies between them. For a soft tutor, lower it.
#
# ## The prior, and the number of observations
#
# These are chapter 5's four priors, each judged by its MAP.

# %%
priors = {
    "uniform": irl.Uniform(),
    "Gaussian": irl.Gaussian(std=0.5),
    "Beta": irl.Beta(0.5, 0.5),
    "mixture": irl.Mixture([irl.Gaussian(std=0.5), irl.Beta(0.5, 0.5)]),
}


def each_prior(demo: irl.Demonstration, seed: Any) -> dict[str, np.ndarray]:
    return {name: sample(demo, seed=seed, prior=p)["MAP"] for name, p in priors.items()}


table = pb.sweep(partial(trial, infer=each_prior), seeds=seeds, observations=[2, 8, 32])
title = "The number of observations matters, and the prior hardly does"
fresh = report(table, "observations", "priors", title, log_x=True)[FRESH].loc[list(priors)]
if book.at_defaults:
    assert (fresh.max() - fresh.min()).max() < (fresh[2] - fresh[32]).min() / 3

# %% [markdown]
# None of these priors knows which features are good, and that is what a few steps leave in doubt.
#
# ## The map
#
# Now each seed has its own random map and start. First we spread the default map's features over
# grids of different sizes.


# %%
def on_random_map(seed: int, **design: Any) -> list[dict[str, Any]]:
    return trial(seed, irl.GridWorld.random(seed=[seed, 1], **design), start=None)


table = pb.sweep(on_random_map, seeds=seeds, size=[4, 6, 8, 12])
fresh = report(table, "size", "grid_size", "The size of the grid makes little difference")[FRESH]
if book.at_defaults:
    assert (fresh.loc["posterior mean"] - fresh.loc["true reward"]).max() < 2

# %% [markdown]
# Then we fill an 8 × 8 grid, from no features at all to every feature in every cell. No cell is
# terminal here, or a full map would leave the tutor nowhere to walk.

# %%
table = pb.sweep(partial(on_random_map, terminal=None), seeds=seeds, counts=[0, 2, 16, 48, 62, 64])
table = table.rename(columns={"counts": "cells with each feature"})
title = "On an empty or a full map, there is nothing to predict and nothing to lose"
wide = report(table, "cells with each feature", "feature_count", title)
if book.at_defaults:
    assert wide[FRESH][[0, 64]].min(axis=None) > 14 and wide[VALUE][[0, 64]].max(axis=None) < 1e-6
    assert wide[FRESH].loc["posterior mean", [2, 16, 48]].max() < 3

# %% [markdown]
# At both ends all cells are alike. Every action is optimal, the tutor picks among them at random,
# and even the true reward misses three actions in four. Counting actions calls that a failure,
# while the value lost rightly says that any policy will do. This is why we keep both measures.
#
# ## The starting cell

# %%
cells = [row + column for row in "AEH" for column in "248"]
table = pb.sweep(trial, seeds=seeds, start=cells)
book.save(table, "starting_cell_by_seed.csv")
inferred = table[table["reward"] == "posterior mean"].groupby("start")[LOSSES]
by_start = inferred.mean()

title = "Where the tutor starts changes what we can predict, and what we can get wrong"
figure, axes = pb.plots.style.panels(1, 2, title=title, height=3.4)
for ax, loss in zip(axes, [FRESH, VALUE], strict=True):
    plots.cell_heatmap(default_map, by_start[loss], label=loss, ax=ax)
book.figure(figure, "starting_cell")

margins = by_start - inferred.agg(lambda losses: pb.intervals.mean_interval(losses).low)
levels = table.pivot_table(FRESH, "start", "reward")[["true reward", "chance"]]
columns = [
    by_start[FRESH],
    margins[FRESH].rename("±"),
    levels,
    by_start[VALUE],
    margins[VALUE].rename("± "),
]
book.table(pd.concat(columns, axis=1), "starting_cell")
if book.at_defaults:
    assert by_start[FRESH].idxmax().startswith("H") and by_start[FRESH]["A2"] < 1.3
    assert by_start[VALUE]["A2"] > 2 * by_start[VALUE]["A4"]

# %% [markdown]
# Demonstrations from the top row predict the next ones worst. From A2, beside the treasure, the
# tutor is easy to predict, but it shows us little else. Two cells further out it must cross the
# mud, and much less value is lost. (A8's value lost is too uncertain to read.)
#
# ## The tutor's error rate
#
# The model stays as it is, expecting about one mistake in twenty.

# %%
table = pb.sweep(trial, seeds=seeds, error=[0, 0.1, 0.25, 0.5])
title = "When half of the choices are mistakes, twenty no longer predict the tutor"
fresh = report(table, "error", "tutor_error", title)[FRESH]
if book.at_defaults:
    assert fresh.loc["posterior mean", 0] < 0.5
    assert fresh.loc["posterior mean", 0.5] > 0.9 * fresh.loc["chance", 0.5]

# %% [markdown]
# ## Annealing and restarts
#
# Sometimes we want only the most probable reward. **Annealing** raises the acceptance ratio to a
# power $\beta$, one over the temperature, and cools as it goes, so the walk roams at first and
# climbs at the end. It finds a mode, and is no longer a sample of the posterior. We try an
# exponential schedule, and Michini and How's (2012), $\beta = 25 + i/50$. Each search reports its
# best point.


# %%
def each_schedule(demo: irl.Demonstration, iterations: int, seed: Any) -> dict[str, np.ndarray]:
    search = partial(irl.anneal, demo.world, demo, iterations=iterations, seed=seed)
    cooling = partial(irl.exponential_schedule, rate=4 / iterations)
    modes = {
        "plain walk": search(schedule=lambda i: 1.0, moves="plain"),
        "exponential": search(schedule=cooling, moves="plain"),
        "Michini and How": search(schedule=irl.michini_how_schedule, moves="plain"),
        "exponential, longer moves": search(schedule=cooling),
    }
    return {name: mode.weights for name, mode in modes.items()}


table = pb.sweep(partial(trial, infer=each_schedule), seeds=seeds, iterations=[100, 400, 1600])
title = "Longer moves help far more than any schedule"
fresh = report(table, "iterations", "annealing", title, log_x=True)[FRESH]
if book.at_defaults:
    single = fresh.loc[["plain walk", "exponential", "Michini and How"], 1600]
    assert fresh.loc["exponential, longer moves", 1600] < 2 < single.min() / 2

# %% [markdown]
# A temperature changes how the walk treats slopes, and most of this landscape has none.
#
# **Restarts** run several short walks, each from the last one's result, and keep the most probable.
# We compare them, at equal cost and with single steps, with one long walk and with walks that each
# start somewhere new.


# %%
def restarting(demo: irl.Demonstration, walks: int, seed: Any) -> dict[str, np.ndarray]:
    search = partial(irl.restart_walks, demo.world, demo, moves="plain", seed=seed)
    afresh = [search(walks=1, iterations=250) for _ in range(walks)]
    return {
        "from the last result": search(walks=walks, iterations=250).weights,
        "from new places": max(afresh, key=lambda mode: round(mode.log_posterior, 4)).weights,
        "one long walk": search(walks=1, iterations=250 * walks).weights,
    }


table = pb.sweep(partial(trial, infer=restarting), seeds=seeds, walks=[2, 4, 8])
title = "Restarting from the last result is no better than walking on"
wide = report(table, "walks", "restarts", title, log_x=True)
if book.at_defaults:
    assert (
        wide[FRESH].loc["from the last result"].mean() > wide[FRESH].loc["one long walk"].mean() - 1
    )
    assert wide[VALUE].loc["from new places", 8] < wide[VALUE].loc["from the last result", 8] / 2

# %% [markdown]
# A walk that is stuck restarts in the same trap. With eight walks, starting each somewhere new
# loses much less value.
#
# ## What we found
#
# - With the defaults, twenty observations give a reward that predicts the tutor nearly as well as
#   the true one.
# - The model of the tutor and the walk's moves must both be right. With a confidence that is small
#   beside the gaps between action values, a draw from the posterior is little more than a guess.
#   With single steps, a short walk does not find the posterior.
# - The amount of evidence and the tutor's error rate matter too. Priors, grid size and cooling
#   schedules matter much less.
# - Where the tutor starts decides what we can learn. Chapter 7 makes that choice on purpose.
#
# ## Exercises
#
# **1.** We checked the short runs with twenty observations. Are they still enough with five?
# Compare the MAP and the posterior mean with those of a longer run.
#
# <details><summary>Answer</summary>
#
# Only for the MAP, which is why the figure on priors uses it. Weak evidence pulls weakly, so some
# chains are still on the flat when a short run ends, and they drag the mean with them. The MAP
# needs just one chain to arrive. Outside a sweep, leave `iterations` unset and heed the warning.
#
# </details>


# %%
def short_and_long(demo: irl.Demonstration, seed: Any) -> dict[str, np.ndarray]:
    long = irl.policy_walk(demo.world, demo, iterations=1500, seed=seed, warn=False)
    return {"MAP, longer run": long.map, "posterior mean, longer run": long.mean} | sample(
        demo, seed=seed
    )


few = pb.sweep(partial(trial, observations=5, infer=short_and_long), seeds=seeds)
few = few.groupby("reward")[LOSSES].mean()
book.table(few, "five_observations")
if book.at_defaults:
    assert abs(few[FRESH]["MAP"] - few[FRESH]["MAP, longer run"]) < 1
    assert few[FRESH]["posterior mean"] > few[FRESH]["posterior mean, longer run"] + 2

# %% [markdown]
# **2.** We multiply every feature by 1000, and keep the confidence at 1 with no lapses. Which point
# of which figure have we reproduced?
#
# <details><summary>Answer</summary>
#
# Confidence 1000 with no lapses, in the figure on the model of the tutor. Values scale with the
# features, and the likelihood sees only the product $c\,Q$. So in your own problem, choose the
# confidence with the size of your features in mind.
#
# </details>

# %%
scaled = irl.World(default_map.mdp, 1000 * default_map.features)
same = irl.Demonstration(scaled, demo.states, demo.actions)
assert np.isclose(
    irl.log_likelihood(scaled, true, same, irl.Boltzmann(1)),
    irl.log_likelihood(default_map, true, demo, irl.Boltzmann(1000)),
)

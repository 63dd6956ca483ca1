# %% [markdown]
# # 6. What makes that inference better or worse?
#
# Chapter 5 inferred one reward from one demonstration. Here we repeat that experiment many times,
# and change one thing at a time: the model of the tutor, the length of the walk, the prior, the map
# and the tutor itself. Which of them matter?
#
# As there, we measure the classic walk: weights on a lattice, and a model of the tutor whose
# numbers we choose. Chapter 12 learns those numbers instead.

# %%
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import pacbook as pb
from pacbook import irl

# %% tags=["parameters"]
seeds: int = 12  # repeats of each setting
baseline_seeds: int = 20  # repeats of chapter 5's experiment
weights: str = "1, -1, -0.2, -0.4, -0.6"  # of treasure, bomb, mud, water and mountain
start: str = "D7"  # the cell in which the tutor starts
observations: int = 20  # choices that we watch
error: float = 0.05  # the chance that the tutor takes a worse action
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("06_irl_pipelines", globals())
default_map = irl.GridWorld.load("default")
true = default_map.weight_array([float(weight) for weight in weights.split(",")])

CLASSIC = {"likelihood": irl.Boltzmann(1000, lapse=0.06), "step": 0.1}  # as in chapter 5
policy_walk = partial(irl.policy_walk, None, warn=False, **CLASSIC)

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
Rewards = dict[str, np.ndarray]


def judge(rewards: Rewards, demo: irl.Demonstration, fresh: list) -> list[dict[str, Any]]:
    world, stack = demo.world, np.array(list(rewards.values()))
    seen = irl.policy_loss(world, stack, demo) * 20 / len(demo)
    unseen = irl.policy_loss(world, stack, fresh) / len(fresh)
    rows = zip(rewards, seen, unseen, irl.value_loss(world, stack, true), strict=True)
    return [dict(zip(["reward", *LOSSES], row, strict=True)) for row in rows]


# %% [markdown]
# One **trial** makes a demonstration, infers rewards from it, and judges them. To afford thousands
# of trials we mostly use a short run of PolicyWalk, and compare it with a full one below.

# %%
short_walk = partial(policy_walk, chains=8, warmup=160, iterations=120)


def sample(demo: irl.Demonstration, seed: np.random.Generator) -> Rewards:
    posterior = short_walk(demo, seed=seed)
    return {"MAP": posterior.map, "posterior mean": posterior.mean}


def trial(
    seed: int,
    world: irl.GridWorld = default_map,
    start: str | None = start,
    observations: int = observations,
    error: float = error,
    infer: Callable[..., Rewards] = sample,
    **options: float,
) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    tutor = irl.Tutor(world, true, error)
    yardsticks = {"true reward": true, "chance": rng.uniform(-1, 1, len(true))}
    fresh = [tutor.demonstrate(start, 20, seed=rng) for _ in range(3)]
    demo = tutor.demonstrate(start, observations, seed=rng)
    return judge(infer(demo, seed=rng, **options) | yardsticks, demo, fresh)


# %% [markdown]
# `pb.sweep` runs a function for every setting and seed, on all cores, and returns one tidy table. A
# **pipeline** is such a sweep and its figure. Bands are 95% intervals over the seeds.


# %%
def mean(table: pd.DataFrame, loss: str = FRESH) -> pd.DataFrame:
    """A row for each reward, and a column for each setting of the sweep."""
    return table.pivot_table(loss, "reward", table.columns[0], sort=False)


def curves(table: pd.DataFrame, log_x: bool) -> Figure:
    x, yardstick = table.columns[0], table["reward"].isin(["chance", "true reward"])
    ticks = table[x].unique()
    ticks = ticks[log_x | (np.diff(ticks, prepend=-np.inf) > np.ptp(ticks) / 20)]  # room to print
    figure, panels = pb.plots.style.panels(1, 3, height=3.2)
    for ax, loss in zip(panels, LOSSES, strict=True):
        pb.plots.charts.curve(table[~yardstick], x, loss, "reward", log_x=log_x, ax=ax)
        for name, dashes in (("chance", "--"), ("true reward", ":")):
            ax.plot(mean(table, loss).loc[name], color="0.3", ls=dashes, label=name)
        ax.set_xticks(ticks, map("{:g}".format, ticks))
        ax.set_ylim(-0.04 * ax.get_ylim()[1]), ax.minorticks_off(), ax.legend().remove()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def show(table: pd.DataFrame, name: str, finding: tuple, log_x: bool = True) -> None:
    book.figure(curves(table, log_x), name, f"The losses, by {table.columns[0]}", finding=finding)
    means = pd.concat({loss: mean(table, loss) for loss in (FRESH, VALUE)}, names=["loss"])
    book.table(means, name)
    book.save(table, f"{name}_by_seed.csv")


# %% [markdown]
# ## The baseline
#
# First chapter 5's experiment, with every run continued until it converges.


# %%
def converge(demo: irl.Demonstration, seed: np.random.Generator) -> Rewards:
    posterior = policy_walk(demo, seed=seed)
    short = {f"{name}, short run": w for name, w in sample(demo, seed).items()}
    return {"MAP": posterior.map, "posterior mean": posterior.mean, **short}


baseline = pb.sweep(partial(trial, infer=converge), seeds=baseline_seeds)
usual = baseline.groupby("reward", sort=False)[LOSSES].mean()
book.save(baseline, "defaults_by_seed.csv")
book.table(usual, "defaults")

# %%
excess = usual - usual.loc["true reward"]
near_the_truth = [excess[SEEN]["MAP"] <= 0.5, excess[FRESH]["posterior mean"] <= 1]
book.claim(
    near_the_truth,
    "The inferred rewards predict the tutor almost as well as its own reward does. Beside that, "
    f"the MAP loses {excess[SEEN]['MAP']:+z.2f} on the demonstration, and the posterior mean "
    f"{excess[FRESH]['posterior mean']:+z.2f} on fresh ones.",
)
book.claim(
    [usual[FRESH][f"{w}, short run"] < usual[FRESH][w] + 0.3 for w in ("MAP", "posterior mean")],
    "For this purpose the short runs are as good as the long ones.",
)
book.claim(
    usual[VALUE]["posterior mean"] < usual[VALUE]["MAP"],
    "The posterior mean loses less value than the MAP, which is free to take any weight that the "
    "demonstration leaves open.",
)

# %% [markdown]
# ## How to learn nothing
#
# It is easy to run PolicyWalk and get no more than a guess. Take a softmax with a confidence of 1,
# walk one chain of single steps, and report where it ends. We set that beside two repairs:
# chapter 5's likelihood, and then the library's warm-up and longer moves as well.


# %%
def last_points(demo: irl.Demonstration, iterations: int, seed: np.random.Generator) -> Rewards:
    walk = partial(policy_walk, demo, chains=1, seed=seed)
    plain = partial(walk, moves="plain", warmup=0, iterations=iterations)
    runs = {
        "confidence 1": plain(likelihood=irl.Boltzmann(1, lapse=0)),
        "confidence 1000": plain(),
        "and longer moves": walk(warmup=iterations // 2, iterations=iterations // 2),
    }
    return {name: run.samples[0, -1] for name, run in runs.items()}


table = pb.sweep(partial(trial, infer=last_points), seeds=seeds, iterations=[100, 500, 2000])
fresh = mean(table)
hopeless = fresh.loc["confidence 1"] > 0.8 * fresh.loc["chance"]
moves_matter = fresh.loc["and longer moves", 500] < fresh.loc["confidence 1000", 500] / 2
show(table, "iterations", (hopeless, "At confidence 1, no number of iterations predicts the tutor"))

# %% [markdown]
# Walking longer cannot help where the fault is in the posterior itself. A confidence only means
# something next to the gaps between action values, so let us look at those.

# %%
tutor = irl.Tutor(default_map, true, error)
route = tutor.demonstrate(start, 1000, seed=0).states
gap = np.median(np.diff(np.sort(tutor.q[route], axis=1))[:, -1])
believed = irl.Boltzmann(1, lapse=0).probabilities(tutor.q)[route].max(axis=1).mean()
book.say(
    f"Along the tutor's route, the median gap between the best action and the next is {gap:.3f}. "
    f"So at confidence 1, even the true reward gives the best action a probability of "
    f"{believed:.2f}, where a blind choice gives 0.25."
)
book.claim(
    believed < 0.35,
    "To such a model the tutor is all but acting at random. It can rule out rewards under which "
    "the moves would be disastrous, and little else.",
)

# %% [markdown]
# A confident model risks the opposite trouble: a sharp peak in a flat plain, where single steps
# have no slope to follow.

# %%
demo = tutor.demonstrate(start, observations, seed=0)
points = irl.Uniform().sample(2000, len(true), step=0.1)
nudged = points + 0.1 * np.tile(np.eye(len(true)), (400, 1))
here, there = irl.log_likelihood(default_map, [points, nudged], demo, CLASSIC["likelihood"])
flat = np.mean(np.abs(here - there) < 0.1)
book.say(f"From a random point, {flat:.0%} of single steps change the log likelihood by under 0.1.")

# %% [markdown]
# ## The model of the tutor
#
# How high should the confidence be, and do we need the lapse rate?


# %%
def each_lapse(demo: irl.Demonstration, confidence: float, seed: np.random.Generator) -> Rewards:
    models = {f"MAP, lapse {lapse}": irl.Boltzmann(confidence, lapse) for lapse in (0, 0.06)}
    return {name: short_walk(demo, likelihood=m, seed=seed).map for name, m in models.items()}


table = pb.sweep(partial(trial, infer=each_lapse), seeds=seeds, confidence=[1, 10, 100, 1000])
strict, lenient = mean(table).loc["MAP, lapse 0"], mean(table).loc["MAP, lapse 0.06"]
needs_both = lenient[1000] < min(strict.min(), lenient[10]) - 0.5
show(table, "confidence", (needs_both, "The model needs high confidence, and room for blunders"))

# %% [markdown]
# Without lapses, a confident model must bend the reward to explain each mistake. Among models that
# allow them, prediction alone is a blunt test. So we also ask how much probability each gives to
# the true weight of mud. We add the tutor's own model, **epsilon-greedy**, in which every worse
# action is equally likely. And we add a **soft** tutor, which picks at random among actions of
# similar value.


# %%
def audition(tutor: irl.Likelihood, model: irl.Likelihood, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    demo = irl.Tutor(default_map, true, likelihood=tutor).demonstrate(start, observations, rng)
    posterior = short_walk(demo, likelihood=model, seed=rng)
    mud = posterior.marginals[2, np.abs(posterior.values - true[2]).argmin()]
    return {VALUE: irl.value_loss(default_map, posterior.mean, true), "P(true mud weight)": mud}


tutors = {"blundering": irl.EpsilonGreedy(error), "soft": irl.Boltzmann(30, lapse=0)}
models = {f"c = {c}, lapse 0.06": irl.Boltzmann(c, 0.06) for c in (100, 1000)}
models["epsilon-greedy"] = irl.EpsilonGreedy(0.05)
table = pb.sweep(audition, seeds=seeds, tutor=tutors, model=models)
rivals = table.drop(columns="seed").groupby(["tutor", "model"]).mean()
book.save(table, "likelihoods_by_seed.csv")
book.table(rivals, "likelihoods")

# %%
belief, lost = rivals.loc["blundering", "P(true mud weight)"], rivals.loc["soft", VALUE]
book.claim(
    [belief.iloc[0] < belief.iloc[1:].min() / 4, lost.iloc[2] > 1.5 * lost.iloc[0]],
    "No model wins everywhere. For the blundering tutor, a confidence of 100 all but rules out the "
    "truth: it prefers rewards that turn close calls into clear ones. Epsilon-greedy suits that "
    "tutor, but loses more on the soft one. This is why chapter 12 learns the model.",
)

# %% [markdown]
# ## The prior, and the number of observations
#
# These are chapter 5's four priors, each judged by its MAP. None of them knows which features are
# good, and that is what a few steps leave in doubt.

# %%
small, large = irl.Gaussian(std=0.5), irl.Beta(0.5, 0.5)
priors = {"uniform": irl.Uniform(), "Gaussian": small, "Beta": large}
priors["mixture"] = irl.Mixture([small, large])


def each_prior(demo: irl.Demonstration, seed: np.random.Generator) -> Rewards:
    return {name: short_walk(demo, prior=prior, seed=seed).map for name, prior in priors.items()}


table = pb.sweep(partial(trial, infer=each_prior), seeds=seeds, observations=[2, 8, 32])
fresh = mean(table).loc[list(priors)]
evidence_wins = (fresh.max() - fresh.min()).max() < (fresh[2] - fresh[32]).min() / 3
show(table, "priors", (evidence_wins, "The number of observations matters, the prior hardly does"))

# %% [markdown]
# ## The map
#
# Now each seed has its own random map and start. First we spread the default map's features over
# grids of different sizes.


# %%
def on_random_map(seed: int, **design: int | None) -> list[dict[str, Any]]:
    return trial(seed, irl.GridWorld.random(seed=[seed, 1], **design), start=None)


table = pb.sweep(on_random_map, seeds=seeds, size=[4, 6, 8, 12])
any_size = np.ptp(mean(table).loc["posterior mean"]) < 1.5
show(table, "grid_size", (any_size, "The size of the grid makes little difference"), log_x=False)

# %% [markdown]
# Then we fill an 8 × 8 grid, from no features at all to every feature in every cell. No cell is
# terminal here, or a full map would leave the tutor nowhere to walk.

# %%
table = pb.sweep(partial(on_random_map, terminal=None), seeds=seeds, counts=[0, 2, 16, 48, 64])
table = table.rename(columns={"counts": "cells with each feature"})
assert mean(table, VALUE)[[0, 64]].max(axis=None) < 1e-6
blind = mean(table)[[0, 64]] > 13
finding = blind, "On an empty or a full map, there is nothing to predict and nothing to lose"
show(table, "feature_count", finding, log_x=False)

# %% [markdown]
# At both ends all cells are alike. Every action is optimal, the tutor picks among them at random,
# and even the true reward can expect to miss three actions in four. Counting actions calls that a
# failure, while the value lost rightly says that any policy will do. This is why we keep both.
#
# ## The starting cell

# %%
table = pb.sweep(trial, seeds=seeds, start=[row + column for row in "AEH" for column in "248"])
inferred = table[table["reward"] == "posterior mean"].groupby("start")[[FRESH, VALUE]]
by_start = inferred.mean()
start_matters = by_start.max() > 2 * by_start.min() + [0.5, 0.02]

figure, panels = pb.plots.style.panels(1, 2, height=3.4)
for ax, loss in zip(panels, by_start, strict=True):
    pb.plots.irl.cell_heatmap(default_map, by_start[loss], label=loss, ax=ax)
finding = start_matters, "Where the tutor starts changes what we can predict, and what we get wrong"
book.figure(figure, "starting_cell", "The posterior mean's losses, by start", finding=finding)

# %%
margins = by_start - inferred.agg(lambda losses: pb.intervals.mean_interval(losses).low)
levels = mean(table).T[["true reward", "chance"]]
book.save(table, "starting_cell_by_seed.csv")
book.table(by_start.join(margins.add_prefix("± ")).join(levels), "starting_cell")
book.claim(
    [by_start[FRESH].idxmax()[0] == "H", by_start[VALUE]["A2"] > 2 * by_start[VALUE]["A4"] + 0.01],
    "The hardest start to predict is in the top row. From A2, beside the treasure, the tutor shows "
    "us little. Two cells further out it must weigh the mud, and much less value is lost.",
)

# %% [markdown]
# ## The tutor's error rate
#
# The model stays as it is, expecting about one mistake in twenty.

# %%
table = pb.sweep(trial, seeds=seeds, error=[0, 0.1, 0.25, 0.5])
fresh = mean(table)
drowned = fresh.loc["posterior mean", 0.5] > 0.85 * fresh.loc["chance", 0.5]
finding = drowned, "When half of the choices are mistakes, we can hardly predict them"
show(table, "tutor_error", finding, log_x=False)

# %% [markdown]
# ## Annealing and restarts
#
# Sometimes we want only the most probable reward. **Annealing** raises the acceptance ratio to a
# power $\beta$, one over the temperature, and cools as it goes, so the walk roams at first and
# climbs at the end. It finds a mode, and is no longer a sample of the posterior. We try an
# exponential schedule, and Michini and How's (2012), $\beta = 25 + i/50$. Each search reports its
# best point.


# %%
def each_schedule(demo: irl.Demonstration, iterations: int, seed: np.random.Generator) -> Rewards:
    search = partial(irl.anneal, None, demo, iterations=iterations, seed=seed, **CLASSIC)
    cooling = partial(irl.exponential_schedule, rate=4 / iterations)
    return {
        "plain walk": search(schedule=lambda i: 1.0, moves="plain").weights,
        "exponential": search(schedule=cooling, moves="plain").weights,
        "Michini and How": search(schedule=irl.michini_how_schedule, moves="plain").weights,
        "exponential, longer moves": search(schedule=cooling).weights,
    }


table = pb.sweep(partial(trial, infer=each_schedule), seeds=seeds, iterations=[100, 400, 1600])
*single_steps, longer_moves = mean(table)[1600].iloc[:4]
moves_win = longer_moves < min(single_steps) / 2
show(table, "annealing", (moves_win, "Longer moves help far more than any schedule"))

# %% [markdown]
# A temperature changes how the walk treats slopes, so it cannot help where there are none.
#
# **Restarts** run several short walks, each from the last one's result, and keep the most probable.
# We compare them, at equal cost and with single steps, with one long walk and with walks that each
# start somewhere new.


# %%
def restarting(demo: irl.Demonstration, walks: int, seed: np.random.Generator) -> Rewards:
    search = partial(irl.restart_walks, None, demo, moves="plain", seed=seed, **CLASSIC)
    afresh = [search(walks=1, iterations=250) for _ in range(walks)]
    return {
        "from the last result": search(walks=walks, iterations=250).weights,
        "from new places": max(afresh, key=lambda mode: round(mode.log_posterior, 4)).weights,
        "one long walk": search(walks=1, iterations=250 * walks).weights,
    }


table = pb.sweep(partial(trial, infer=restarting), seeds=seeds, walks=[2, 4, 8])
fresh, lost = mean(table).mean(axis=1), mean(table, VALUE)[8]
futile = fresh["from the last result"] > fresh["one long walk"] - 1
show(table, "restarts", (futile, "Restarting from the last result gains little over walking on"))
book.claim(
    lost["from new places"] < lost["from the last result"] / 2,
    "A walk that is stuck restarts in the same trap. With eight walks, starting each somewhere new "
    "loses much less value.",
)

# %% [markdown]
# ## What we found

# %%
book.claim(
    near_the_truth,
    f"A demonstration of length {observations} gives a reward that predicts the tutor nearly as "
    "well as the true one.",
)
book.claim(
    [hopeless, moves_matter],
    "The model of the tutor and the walk's moves must both be right. With a confidence that is "
    "small beside the gaps between action values, a draw from the posterior is little more than a "
    "guess. With single steps, a short walk does not find the posterior.",
)
book.claim(
    [evidence_wins, drowned, any_size, moves_win],
    "The amount of evidence and the tutor's error rate matter too. Priors, grid size and cooling "
    "schedules matter much less.",
)
book.claim(start_matters, "Where the tutor starts decides what we can learn.")

# %% [markdown]
# Chapter 7 chooses that start on purpose.
#
# ## Exercises
#
# **1.** We checked the short runs on a whole demonstration. Are they enough with five observations?
# Compare the MAP and the posterior mean with those of a longer run.
#
# <details><summary>Answer</summary>
#
# Weak evidence pulls weakly, so some chains may still be on the flat when a short run ends, and
# they drag the mean with them. The MAP needs just one chain to arrive, which is why the figure on
# priors uses it. Outside a sweep, leave `iterations` unset and heed the warning.
#
# </details>


# %%
def short_and_long(demo: irl.Demonstration, seed: np.random.Generator) -> Rewards:
    long = policy_walk(demo, iterations=1500, seed=seed)
    longer = {"MAP, longer run": long.map, "posterior mean, longer run": long.mean}
    return longer | sample(demo, seed)


few = pb.sweep(partial(trial, observations=5, infer=short_and_long), seeds=seeds)
book.table(few.groupby("reward")[LOSSES].mean(), "five_observations")

# %% [markdown]
# **2.** We multiply every feature by 1000, and keep the confidence at 1 with no lapses. Which point
# of which figure have we reproduced?
#
# <details><summary>Answer</summary>
#
# Confidence 1000 with no lapses, in the figure on the model of the tutor. Values scale with the
# features, and the likelihood sees only the product $c\,Q$. So a confidence that you choose
# yourself must suit the units of your features.
#
# </details>

# %%
scaled = irl.World(default_map.mdp, 1000 * default_map.features)
same = irl.Demonstration(scaled, demo.states, demo.actions)
assert np.isclose(
    irl.log_likelihood(scaled, true, same, irl.Boltzmann(1, lapse=0)),
    irl.log_likelihood(default_map, true, demo, irl.Boltzmann(1000, lapse=0)),
)

# %% [markdown]
# # 4. What does that number measure, and how sure is it?
#
# Chapter 3 gave each agent a diversity score, and a doubt: much of the TVS remained when we hid the
# routes. A ruler is tested on things whose length is known. So here we score worlds in which we
# know the number of routes, and then ask what a researcher needs of any agent: **how many routes,
# how sure, and which ones?** We end with an agent that is both good and diverse.

# %%
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, permutations
from typing import Any, Optional

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
maze: str = "small"  # tiny, small, medium, or the path of a .lay file
ghosts: Optional[int] = None  # None keeps all of the maze's ghosts
episodes: int = 256  # games of each agent that are scored for diversity
games: int = 1000  # games on which the Wanderer and the learners are judged at the end
trials: int = 100  # repeats of each experiment that checks the intervals
wanders: str = "0,10,30,100"  # the Wanderer's settings along the frontier
seed: int = 42  # of the games and the simulations
training_seed: int = 0  # of the learners' training
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("04_counting_routes", globals())
if min(episodes, games) < 4:
    raise ValueError("intervals need episodes and games of 4 or more")
plots = pb.plots.diversity
MEASURES = {"TVS": pb.tvs, "route score": pb.route_score}


def both(trajectories: Any, reach: Any) -> dict[str, float]:
    return {name: measure(trajectories, reach).score for name, measure in MEASURES.items()}


# %% [markdown]
# ## The route score
#
# `pb.tvs` is the published score. `pb.route_score` is **pacbook's own**. It uses the same alignment
# kernel and the same Vendi score, with four changes:
#
# 1. It drops pauses, and single steps that are at once taken back.
# 2. It takes 64 evenly spaced points along each path, so pace no longer counts.
# 3. It needs no band, and uses a $\sigma$ five times narrower than the published rule gives.
# 4. It removes any negative eigenvalues from $K$, since $e^{-d/\sigma}$ on a maze can cause them.
#
# ## Worlds with a known answer
#
# Our first world is a bundle of corridors. They share a start and a goal, and nothing else. A
# walker follows one of them, and may dawdle on the way.


# %%
def distances_along(routes: list[np.ndarray]) -> pb.reach.Reach:
    """The time to reach in a world made of these routes, each open both ways."""
    return pb.time_to_reach(pb.Trajectories([*routes, *(route[::-1] for route in routes)]))


def corridors(lengths: Iterable[int]) -> list[np.ndarray]:
    """Routes from state 0 to state 1. Corridor k is made of the states 100k, 100k + 1, ..."""
    return [np.r_[0, 100 * k + np.arange(length), 1] for k, length in enumerate(lengths, 1)]


def dawdle(route: np.ndarray, rng: np.random.Generator, pause: float, back: float) -> list[int]:
    """After each move, step back and return with chance `back`, and wait with chance `pause`."""
    states = [route[0]]
    for before, here in pairwise(route):
        states += [here, before] * (rng.random() < back) + [here] * rng.geometric(1 - pause)
    return states


# %% [markdown]
# We open 1 to 8 corridors, and send the same number of walkers down each. The corridors are all 20
# cells long, or else 20, 24, 28 and so on. Walkers go steadily, or pause 30% of the time, or step
# back after 5% of their moves.


# %%
def count(routes: int, lengths: int, walk: tuple[float, float], seed: int) -> dict[str, float]:
    world, rng = corridors(20 + lengths * np.arange(routes)), np.random.default_rng(seed)
    return both([dawdle(route, rng, *walk) for route in world * 16], distances_along(world))


walks = {"steady": (0, 0), "pauses": (0.3, 0), "back-steps": (0, 0.05)}
growth = {"equal": 0, "unequal": 4}
counts = pb.sweep(count, walk=walks, lengths=growth, routes=range(1, 9), seeds=[seed])
title = "The route score counts the corridors; the TVS does not"
book.figure(plots.known_counts(counts, title=title), "known_counts")
book.save(counts, "known_counts.csv")

# %%
errors = 100 * (counts[list(MEASURES)].div(counts["routes"], axis=0) - 1).abs()
worst = errors.groupby([counts["walk"], counts["lengths"]], sort=False).max()
book.table(worst.add_prefix("worst error (%), "), "count_errors", digits=1)
published = counts.set_index(["walk", "lengths", "routes"])["TVS"]
book.say(
    f"The TVS errs both ways. It gives eight equal corridors {published['steady', 'equal', 8]:.1f}"
    f", and one corridor walked with pauses {published['pauses', 'equal', 1]:.1f}. The route score "
    f"is never more than {worst['route score'].max():.1f}% from the count."
)
if book.at_defaults:
    assert worst["route score"].max() < 5 and worst["TVS"].min() > 15

# %% [markdown]
# Pauses and single back-steps cost the route score nothing, because it was built to drop them.
# Long retreats are another matter, as we shall see.
#
# Routes are seldom used equally. With shares $p$, the right answer at order 2 is $1 / \sum p^2$.
# And a route walked backwards should count as another route.

# %%
world = corridors([20] * 4)
in_corridors = distances_along(world)
cases = {}
for uses in ([50, 50], [75, 25], [90, 10], [60, 30, 10], [70, 10, 10, 10]):
    walkers = [route for route, times in zip(world, uses, strict=False) for _ in range(times)]
    truth = 1 / sum((times / 100) ** 2 for times in uses)
    cases[" : ".join(map(str, uses))] = {"truth": truth} | both(walkers, in_corridors)
cases["a route and its reverse"] = {"truth": 2} | both([world[0], world[0][::-1]], in_corridors)
shares = pd.DataFrame(cases).T.rename_axis("shares")
book.table(shares, "unequal_shares")
assert np.allclose(shares["route score"], shares["truth"], rtol=0.01)

# %% [markdown]
# ### The same cells in another order
#
# Now a junction with three dead ends, all of which must be visited. There are six orders. Every one
# visits the same cells equally often, as Pacman's wins nearly do.

# %%
junction = np.ones((19, 11), dtype=bool)
junction[1:-1, 1] = junction[9, 1:-1] = False
out_and_back = [*range(1, 9), *range(7, -1, -1)]
arms = {"left": (-1, 0), "up": (0, 1), "right": (1, 0)}
trips = {arm: [(9 + x * n, 1 + y * n) for n in out_and_back] for arm, (x, y) in arms.items()}
tours = {
    ", ".join(order): [(9, 1), *(cell for arm in order for cell in trips[arm])]
    for order in permutations(arms)
}
title = "Six routes through the same cells"
book.figure(plots.routes(tours, junction, columns=3, title=title), "six_orders")

# %%
mixtures = {used: list(tours.values())[:used] * (60 // used) for used in range(1, 7)}
orders = pb.compare(mixtures, junction).rename_axis("orders used")
book.table(orders[["coverage", "entropy", "TVS", "route score"]], "six_orders")
assert np.ptp(orders["coverage"]) == 0 and np.ptp(orders["entropy"]) < 1e-9
assert np.allclose(orders["route score"], orders.index, rtol=0.05)
assert orders["TVS"].is_monotonic_increasing and orders.loc[6, "TVS"] < 3

# %% [markdown]
# Coverage and entropy are blind to order. The TVS sees it, but finds under half of the six.
#
# ### Where the route score stops resolving
#
# How different must two routes be to count as two? We try two routes of 40 moves that part for a
# detour and join again, and two straight lanes across an open room 40 moves wide.

# %%
main, room = np.arange(41), np.zeros((41, 13), dtype=bool)
in_line, detours, lanes = distances_along([main]), [], []
for cells in (1, 3, 5, 7, 11, 15, 19, 25, 31, 39):
    pair = [main, np.where(abs(main - 20) <= cells // 2, main + 100, main)]
    detours.append({"cells in the detour": cells} | both(pair, distances_along(pair)))
for gap in (1, 2, 3, 4, 6, 8, 12):
    pair = [[(x, y) for x in main] for y in (0, gap)]
    lanes.append({"cells between the lanes": gap} | both(pair, room))

figure, panels = pb.plots.style.panels(1, 2, title="Close routes count as less than two")
detours, lanes = pd.DataFrame(detours), pd.DataFrame(lanes)
for ax, pairs, name in zip(panels, (detours, lanes), ("detours", "lanes"), strict=True):
    tidy = pairs.melt(pairs.columns[0], var_name="measure", value_name="score")
    pb.plots.charts.curve(tidy, pairs.columns[0], "score", "measure", ax=ax)
    book.save(pairs, f"resolution_{name}.csv")
book.figure(figure, "resolution")

# %%
by_detour, by_gap = (part.set_index(part.columns[0])["route score"] for part in (detours, lanes))
book.say(
    f"A detour of 3 cells scores {by_detour[3]:.2f}, and neighbouring lanes {by_gap[1]:.2f}. Two "
    f"routes first pass 1.9 with a detour of {by_detour.gt(1.9).idxmax()} cells, or with lanes "
    f"{by_gap.gt(1.9).idxmax()} cells apart. So the score counts broad strategies, and treats a "
    "quick dodge as the same route. Pass a smaller `sigma` to tell finer differences apart."
)
assert by_detour[3] < 1.1 and by_detour[19] > 1.9 and by_gap[1] < 1.5 and by_gap[4] > 1.9

# %% [markdown]
# It can also count too many. Walkers in a single corridor now retreat by several steps, after 5% of
# their moves, and then go on. Short retreats are forgiven, but long ones count as new routes.


# %%
def retreat(route: np.ndarray, depth: int, rng: np.random.Generator) -> np.ndarray:
    there_and_back = abs(np.arange(-depth, depth + 1)) - depth
    places = [
        at + there_and_back if at >= depth and rng.random() < 0.05 else [at]
        for at in range(len(route))
    ]
    return route[np.concatenate(places)]


rng = np.random.default_rng(seed)
retreats = pd.DataFrame(
    {"steps back": depth} | both([retreat(main, depth, rng) for _ in range(64)], in_line)
    for depth in (1, 2, 4, 8)
).set_index("steps back")
book.table(retreats.T, "retreats")
if book.at_defaults:
    assert retreats.loc[2, "route score"] < 1.1 and retreats.loc[8, "route score"] > 2

# %% [markdown]
# ## How sure is it?
#
# Back to Pacman, with the agents and the scores of chapter 3.

# %%
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)
reach = pb.time_to_reach(env)
agents = {label: pb.train(name, env, training_seed) for name, label in pb.agents.LABELS.items()}
runs = {label: pb.rollout(env, agent, episodes, seed) for label, agent in agents.items()}
comparison = pb.diversity.Comparison(runs, reach)
sigmas = {name: comparison.sigma(name) for name in MEASURES}
columns = ["n", "route score at n", "route score low", "route score high"]

# %% [markdown]
# A Vendi score grows with the sample, so "the agent's score" means little until we fix a size $n$.
# Our interval is for **the score that $n$ episodes of this agent have on average**.
#
# The usual bootstrap would mislead us. It draws with replacement, and a repeated episode looks like
# a favourite route:

# %%
varied = comparison.scores["route score"]["Wanderer"]
redrawn = rng.integers(len(varied), size=(20, len(varied)))
bootstrap = [pb.vendi_score(varied.similarity[np.ix_(rows, rows)]) for rows in redrawn]
print(f"The Wanderer: {varied.score:.1f}. Bootstrap: {min(bootstrap):.1f} to {max(bootstrap):.1f}.")
if book.at_defaults:
    assert max(bootstrap) < varied.score

# %% [markdown]
# So `Diversity.at_size` draws subsamples *without* replacement, of at most half the episodes. Does
# its 95% interval hold the truth 95% of the time? We can check, because we can play as many games
# as we like. The truth is the mean score of many fresh samples of 32. Each experiment then gets 64
# new episodes, and must find it. Each measure's $\sigma$ stays fixed.

# %%
Scoring = Callable[[int, int], pb.diversity.Diversity]  # of a fresh sample: (size, seed)


def corridor_case(chances: Sequence[float]) -> Scoring:
    sigma = pb.route_score(world, in_corridors).sigma

    def score(size: int, seed: int) -> pb.diversity.Diversity:
        taken = np.random.default_rng(seed).choice(len(chances), size, p=chances)
        return pb.route_score([world[k] for k in taken], in_corridors, sigma)

    return score


def pacman_case(label: str, name: str) -> Scoring:
    agent, measure, sigma = agents[label], MEASURES[name], sigmas[name]
    return lambda size, seed: measure(pb.rollout(env, agent, size, seed), reach, sigma)


# %%
def experiment(case: Scoring, seed: int) -> dict[str, float]:
    _, _, low, high = case(64, seed).at_size(32, seed=seed)
    fresh = [case(32, seed + trials * k).score for k in (1, 2)]
    return {"low": low, "high": high, "fresh": np.mean(fresh)}


scorings = {
    "Corridors at 60 : 30 : 10": corridor_case([0.6, 0.3, 0.1]),
    "Corridors at 97 : 3": corridor_case([0.97, 0.03]),
    "Q-learning, route score": pacman_case("Q-learning", "route score"),
    "Q-learning, TVS": pacman_case("Q-learning", "TVS"),
}
repeats = pb.sweep(experiment, case=scorings, seeds=range(seed + 1, seed + 1 + trials))
repeats["truth"] = repeats.groupby("case")["fresh"].transform("mean")
repeats["covered"] = repeats["truth"].between(repeats["low"], repeats["high"])
repeats["width"] = repeats["high"] - repeats["low"]

# %%
coverage = repeats.groupby("case", sort=False)[["truth", "width", "covered"]].mean()
title = f"The 95% intervals hold the truth {coverage['covered'].min():.0%} of the time or more"
book.figure(plots.intervals(repeats, title=title), "interval_coverage")
book.table(coverage, "interval_coverage")
book.save(repeats, "interval_experiments.csv")
if book.at_defaults:
    assert coverage["covered"].min() >= 0.9

# %% [markdown]
# The route score's intervals err on the wide side, and the TVS's are about right. They describe one
# trained agent: to compare *methods*, train with several seeds as well.
#
# ## Does the ranking survive the settings?
#
# We vary $\sigma$, the band and the sample size, one at a time. Random play is left out, since it
# has no wins. Kendall's rank correlation compares each ranking of the agents with the one at the
# default settings: 1 is the same order, 0 is unrelated, and -1 is reversed.

# %%
scored = {label: runs[label][comparison.chosen[label]] for label in runs if label != "Random"}
size = min(128, *map(len, scored.values()))
settings = {
    "sigma, times the default": (0.1, 0.3, 1, 3, 10),
    "band": (0.05, 0.1, 0.2, 0.5, 1),
    "episodes": sorted({max(size // part, 1) for part in (16, 8, 4, 2, 1)}),
}


def vary(label: str, setting: str, value: float) -> dict[str, Any]:
    sample = scored[label][: int(value) if setting == "episodes" else size]
    factor = value if setting.startswith("sigma") else 1
    options = {"band": value} if setting == "band" else {}
    return {"agent": label, "setting": setting, "value": value} | {
        name: measure(sample, reach, factor * sigmas[name], **options).score
        for name, measure in MEASURES.items()
    }


varying = pd.DataFrame(
    vary(label, setting, value)
    for setting, values in settings.items()
    for value in values
    for label in scored
)
title = "Both scores depend on sigma, on a narrow band and on the sample size"
book.figure(plots.sensitivity(varying, title=title), "sensitivity")
book.save(varying, "sensitivity.csv")

# %%
rankings = {}
for name in MEASURES:
    wide = varying.pivot_table(name, "agent", ["setting", "value"], sort=False).round(6)
    agreement = wide.corrwith(wide["episodes", size], method="kendall")
    rankings[f"{name}: Kendall"] = agreement
    rankings[f"{name}: first"], rankings[f"{name}: last"] = wide.idxmax(), wide.idxmin()
rankings = pd.DataFrame(rankings)
book.table(rankings.rename("{:g}".format, level="value"), "rankings")

# %%
firsts, lasts = rankings.filter(like="first").stack(), rankings.filter(like="last").stack()
kendall = rankings.filter(like="Kendall").stack()
book.say(
    f"Of these {len(firsts)} rankings, {firsts.mode()[0]} leads {firsts.value_counts().max()} and "
    f"{lasts.mode()[0]} trails {lasts.value_counts().max()}. Kendall's correlation falls as low as "
    f"{kendall.min():.2f}."
)
by_band = varying[varying["setting"] == "band"].pivot_table("TVS", "agent", "value")
if book.at_defaults:
    assert (firsts == "Wanderer").mean() > 0.8 and (lasts == "Heuristic").all()
    assert kendall.min() < 0.7 and np.allclose(by_band[1], by_band[0.2], rtol=0.1)
    ranges = varying.groupby(["setting", "agent"])[list(MEASURES)].agg(lambda s: s.max() / s.min())
    assert (ranges.groupby("setting").median() > 1.5).all(axis=None)

# %% [markdown]
# Large gaps survive, but the agents in the middle change places, so we should not rank those. And
# opening the band past 0.2 hardly moves the TVS: it is the kernel itself that counts lengths.
#
# ## Common routes and rare ones
#
# The Vendi score of order $q$ is $(\sum \lambda^q)^{1/(1-q)}$, and at $q = 1$ the exponential of
# the entropy of the $\lambda$. The order says how much a rare route counts. Order 0 counts every
# distinct route in full; order $\infty$ sees only the commonest. The score against $q$ is a
# *diversity profile* (the orders are Pasarkar and Dieng's, after Hill). An agent is more diverse in
# every sense only if its whole profile lies above the other's.

# %%
samples = {label: part[:size] for label, part in scored.items()}
results = {
    label: pb.route_score(part, reach, sigmas["route score"]) for label, part in samples.items()
}
title = "Low orders count nearly every game as a route of its own"
book.figure(plots.profile(results, title=title if book.at_defaults else "Profiles"), "profiles")
profiles = pd.DataFrame({label: result.profile() for label, result in results.items()}).T
book.table(profiles.rename(columns="q = {:g}".format).rename_axis("agent"), "profiles", digits=1)
if book.at_defaults:
    assert profiles[0].min() > 0.7 * size

# %% [markdown]
# To rank agents by one number, Nguyen and Dieng's *quality-weighted* score multiplies the diversity
# by the mean quality of the episodes. Here quality is 1 for a win and 0 for a loss, and we score
# all the games. An agent that never wins then gets 0, however varied its games.

# %%
found = {
    label: pb.diversity.modes(part, reach, sigmas["route score"]) for label, part in runs.items()
}
weighted = comparison.table[["win rate"]].copy()
weighted["route score, all games"] = [modes.result.score for modes in found.values()]
weighted["quality-weighted"] = [m.result.quality_weighted(m.runs.wins) for m in found.values()]
book.table(weighted, "quality_weighted")
if book.at_defaults:
    assert weighted["quality-weighted"].idxmin() == "Random"

# %% [markdown]
# ## Which routes?
#
# `pb.diversity.modes`, which we just called, also clusters the games by route. Groups merge while
# their mean similarity is at least 0.3. Ordered by mode, the matrix falls into blocks: a large
# bright block is a habit.

# %%
shown = {label: found[label] for label in ("Heuristic", "Q-learning", "Wanderer")}
title = "Route scores and modes" + ": from one habit to many routes" * book.at_defaults
book.figure(plots.similarities(shown, title=title), "matrices_by_mode")
habits = pd.DataFrame(
    {"agent": label, "modes": len(modes), "share of the commonest": modes.table["share"].max()}
    for label, modes in found.items()
).set_index("agent")
book.table(habits, "habits")
if book.at_defaults:
    assert habits.loc[list(shown), "modes"].is_monotonic_increasing

# %% [markdown]
# A mode's *typical* game is the one most like the rest of it. Since we clustered all the games, won
# or lost, each mode has a win rate, and we can see which routes end badly.

# %%
for label in ("Heuristic", "Wanderer"):
    title = f"{label}: the six commonest of {len(found[label])} modes"
    book.figure(plots.modes(found[label], reach.walls, title=title), f"modes_{label.lower()}")
    book.table(found[label].table.head(6), f"modes_{label.lower()}")

# %% [markdown]
# A game that is cut short counts as another route: the heuristic's modes that never win are early
# deaths. That is why we usually score only the wins.
#
# Browse any agent's modes. `member` steps through a mode's games, from the most typical.

# %% tags=["nbval-ignore-output"]
plots.browse_modes(shown | found, reach.walls)

# %% [markdown]
# ## An agent that is good and diverse
#
# Random moves buy diversity at the cost of wins (chapter 3), because they are careless about
# everything. The **Wanderer** is careless only about what matters little: the order of its meals.
# It is the Expectimax planner, with new tastes drawn for each game. A part of the maze that it
# dislikes seems up to `wander` steps further off. The ghosts look as dangerous as ever.

# %%
path = {f"wander {w:g}": w for w in map(float, wanders.split(","))}
learners = [pb.agents.LABELS[name] for name in pb.agents.LEARNERS]
contenders = {label: runs[label] for label in learners} | {
    name: pb.rollout(env, pb.train("wanderer", env, wander=w), episodes, seed)
    for name, w in path.items()
}
frontier = pb.diversity.Comparison(contenders, reach, route_sigma=sigmas["route score"])
title = "Wandering adds routes at little cost" if book.at_defaults else "The Wanderer's frontier"
figure = plots.frontier(
    frontier, path, "Wanderer", title=f"{title} (numbers: the setting of wander)"
)
book.figure(figure, "frontier")
book.table(frontier.table[["win rate", "return", "length", "TVS", *columns]], "frontier")
if book.at_defaults:
    least, most = frontier.table.loc["wander 0"], frontier.table.loc["wander 100"]
    assert most["route score low"] > 2 * least["route score high"]
    assert most["return"] > 0.97 * least["return"] and most["length"] > 1.1 * least["length"]

# %% [markdown]
# The price of wandering is a longer game, and a step costs only one point.
#
# Those win rates rest on few losses. For the verdict we play more games, and new ones, with the
# Wanderer at its default setting. The learners get the same seed, $\sigma$ and sample size.

# %%
verdict = {}
for label in [*learners, "Wanderer"]:
    played = pb.rollout(env, agents[label], games, seed + 1)
    wins = played[played.wins] if played.wins.sum() >= 2 * size else played
    result = pb.route_score(wins[: 3 * size], reach, sigmas["route score"])
    verdict[label] = {"wins (%)": 100 * played.wins.mean(), "return": played.returns.mean()}
    estimate = result.at_size(min(size, len(result) // 2))
    verdict[label] |= dict(zip(columns, estimate, strict=True))
verdict = pd.DataFrame.from_dict(verdict, orient="index").rename_axis("agent")
book.table(verdict, "verdict", digits=1)

# %%
best = verdict.loc[learners, "return"].idxmax()
rival, wanderer = verdict.loc[best], verdict.loc["Wanderer"]
ratio = wanderer["route score at n"] / rival["route score at n"]
by_agent = varying.pivot_table("route score", ["setting", "value"], "agent")
ratios = by_agent["Wanderer"] / by_agent[best]
book.say(
    f"At wander {agents['Wanderer'].wander:g}, the Wanderer wins {wanderer['wins (%)']:.1f}% of "
    f"{games:,} games. Its mean return is {wanderer['return']:,.0f}, against "
    f"{rival['return']:,.0f} for the best learner, {best}. Its route score is {ratio:.1f} times "
    f"that learner's. That ratio belongs to these settings: across the sigmas, bands and sizes "
    f"tried above, it runs from {ratios.min():.1f} to {ratios.max():.1f}."
)
if book.at_defaults:
    assert wanderer["wins (%)"] >= 97 and wanderer["return"] >= rival["return"] and ratio >= 2

# %% [markdown]
# ## What we found

# %%
book.say(
    f"- **How many.** The route score counts 1 to 8 corridors to within "
    f"{worst['route score'].max():.1f}%, with pauses or without. The TVS is out by up to "
    f"{worst['TVS'].max():.0f}%, and coverage and entropy miss order altogether. Short detours and "
    "neighbouring lanes count as less than a route.\n"
    f"- **How sure.** The 95% intervals held the truth in {coverage['covered'].min():.0%} to "
    f"{coverage['covered'].max():.0%} of experiments. A score means something only with its sigma "
    "and sample size, so report both.\n"
    f"- **Which ones.** The heuristic's commonest mode holds "
    f"{habits.loc['Heuristic', 'share of the commonest']:.0%} of its games, and the Wanderer's "
    f"{habits.loc['Wanderer', 'share of the commonest']:.0%}.\n"
    f"- **Good and diverse.** The Wanderer has {ratio:.1f} times the routes of the best learner, "
    f"and wins {wanderer['wins (%)']:.0f}% of its games."
)

# %% [markdown]
# ## Exercises
#
# **1.** Three corridors are used 60%, 30% and 10% of the time. What is the route score at orders
# 0, 1 and $\infty$?
#
# <details><summary>Answer</summary>
#
# Order 0 counts the routes: 3. Order 1 is the exponential of the entropy of the shares: 2.45.
# Order $\infty$ is one over the largest share: 1.67.
#
# </details>
#
# **2.** An agent picks one of four corridors at random. We watch only four episodes. What route
# score should we expect?
#
# <details><summary>Answer</summary>
#
# About 2.5, and not 4. Four draws seldom find all four corridors. A small sample understates
# diversity, which is why we compare agents at one size.
#
# </details>
#
# **3.** A detour of 3 cells barely counted. Can you make it count as a second route? What is the
# price?
#
# <details><summary>Answer</summary>
#
# Yes, with a $\sigma$ a hundredth of the default. But then every dodge of a ghost counts too, and
# the score of Q-learning's wins comes close to the number of games. It would describe the sample
# size, and not the agent.
#
# </details>
#
# The cell below checks all three answers.

# %%
mix = pb.route_score([world[0]] * 6 + [world[1]] * 3 + [world[2]], in_corridors).profile()
of_four = pb.route_score(world * 250, in_corridors).at_size(4, draws=2000).score
pair = [main, np.where(abs(main - 20) <= 1, main + 100, main)]
narrow = pb.route_score(pair, distances_along(pair)).sigma / 100
dodge = pb.route_score(pair, distances_along(pair), narrow).score
price = pb.route_score(samples["Q-learning"], reach, sigmas["route score"] / 100).score
print(f"1. {mix[0]:.2f}, {mix[1]:.2f} and {mix[np.inf]:.2f}")
print(f"2. {of_four:.1f}")
print(f"3. the detour: {dodge:.2f}; {size} games of Q-learning: {price:.0f}")
assert np.allclose([mix[0], mix[1], mix[np.inf], dodge], [3, 2.45, 1.67, 2], atol=0.02)
assert abs(of_four - 2.47) < 0.05
if book.at_defaults:
    assert price > 0.8 * size

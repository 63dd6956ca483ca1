# %% [markdown]
# # 4. What does that number measure, and how sure is it?
#
# Chapter 3 gave each agent a diversity score, and a doubt: much of the TVS remained when we hid the
# routes. A ruler is tested on things whose length is known. So here we score worlds in which we
# know the number of routes, and then ask what a researcher needs of any set of games: **how many
# routes, how sure, and which ones?** We end with an agent that is both good and diverse.

# %%
from collections.abc import Callable, Iterable
from itertools import pairwise, permutations
from typing import Optional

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
plots, charts = pb.plots.diversity, pb.plots.charts
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The route score
#
# `pb.tvs` is the published score. `pb.route_score` is **pacbook's own**, and takes three steps.
#
# 1. A *route* is a path without its pace: 32 stations at equal distances along it, once the waits
#    and the dithering are gone.
# 2. Two routes are walked side by side, as closely as their order allows. Their distance $D$ is the
#    root mean square of how far apart they are on the way.
# 3. Their similarity is $e^{-(D/\sigma)^4}$, and the Vendi score turns similarities into a count.
#
# So $\sigma$ is a distance. Routes much closer than it are one, and routes much further apart are
# two. In a maze it is a tenth of the longest way across. Chapter 11 shows why each step is there.
#
# ## Worlds with a known answer
#
# Our first world is a bundle of corridors. They share a start and a goal, and nothing else. A
# walker follows one of them, and may dawdle on the way.


# %%
def corridors(lengths: Iterable[int]) -> list[np.ndarray]:
    """Routes from state 0 to state 1. Corridor k is made of the states 100k, 100k + 1, ..."""
    return [np.r_[0, 100 * k + np.arange(length), 1] for k, length in enumerate(lengths, 1)]


def dawdle(route: np.ndarray, pause: float, back: float) -> list[int]:
    """After each move, step back and return with chance `back`, and wait with chance `pause`."""
    states = [route[0]]
    for before, here in pairwise(route):
        states += [here, before] * (rng.random() < back) + [here] * rng.geometric(1 - pause)
    return states


def both(walks: list, reach: np.ndarray | None = None) -> dict[str, float]:
    """With no reach, distances follow the moves that were seen."""
    return {"TVS": pb.tvs(walks, reach).score, "route score": pb.route_score(walks, reach).score}


MEASURES = ["TVS", "route score"]

# %% [markdown]
# We open 1 to 8 corridors, and send 16 walkers down each. The corridors are all 20 cells long, or
# else 20, 24, 28 and so on. Walkers go steadily, or pause 30% of the time, or step back after 5% of
# their moves.

# %%
walks = {"steady": (0, 0), "pauses": (0.3, 0), "back-steps": (0, 0.05)}
counts = pd.DataFrame(
    {"walk": f"{walk}, {lengths}", "routes": routes}
    | both([dawdle(route, *walks[walk]) for route in corridors(20 + more * np.arange(routes)) * 16])
    for walk in walks
    for lengths, more in {"equal": 0, "unequal": 4}.items()
    for routes in range(1, 9)
)
errors = 100 * (counts[MEASURES].div(counts["routes"], axis=0) - 1).abs()
book.save(counts, "known_counts.csv")

# %%
figure, panels = pb.plots.style.panels(1, 2, height=3.8, sharey=True)
for ax, measure in zip(panels, MEASURES, strict=True):
    ax.plot([1, 8], [1, 8], color="0.88", lw=9, label="the true count")
    charts.curve(counts, "routes", measure, "walk", ax=ax)
panels[0].get_legend().remove()
counted = errors["route score"].max() < 5 < errors["TVS"].mean()
finding = counted, "The route score counts the corridors; the TVS does not"
book.figure(figure, "known_counts", "Both scores against the number of corridors", finding=finding)

# %%
worst = errors.groupby(counts["walk"], sort=False).max()
book.table(worst.add_prefix("worst error (%), "), "count_errors", digits=1)
published = counts.set_index(["walk", "routes"])["TVS"]
book.claim(
    published["steady, equal", 8] < 6 and published["pauses, equal", 1] > 1.5,
    f"The TVS errs both ways. It gives eight equal corridors {published['steady, equal', 8]:.1f}, "
    f"and one corridor walked with pauses {published['pauses, equal', 1]:.1f}.",
)

# %% [markdown]
# Routes are seldom used equally. With shares $p$, the right answer is $1 / \sum p^2$. And a route
# walked backwards should count as another route.

# %%
world = corridors([20] * 4)
cases = {"a route and its reverse": {"truth": 2} | both([world[0], world[0][::-1]])}
for uses in ([50, 50], [75, 25], [90, 10], [60, 30, 10], [70, 10, 10, 10]):
    walkers = [world[k] for k in np.repeat(range(len(uses)), uses)]
    cases[" : ".join(map(str, uses))] = {"truth": 100**2 / np.square(uses).sum()} | both(walkers)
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
arms = {"left": (-1, 0), "up": (0, 1), "right": (1, 0)}
trips = {arm: np.outer(np.r_[1:8, 8:-1:-1], way) + np.array((9, 1)) for arm, way in arms.items()}
tours = {", ".join(to): np.vstack([(9, 1), *map(trips.get, to)]) for to in permutations(arms)}
figure = plots.routes(tours, junction, columns=3)
book.figure(figure, "six_orders", "Six routes through the same cells")

# %%
mixtures = {used: list(tours.values())[:used] * (60 // used) for used in range(1, 7)}
orders = pb.compare(mixtures, junction).rename_axis("orders used")
book.table(orders[["coverage", "entropy", *MEASURES]], "six_orders")
book.claim(
    [np.ptp(orders["entropy"]) < 1e-9, orders["TVS"][6] < 3, orders["route score"][6] > 5.7],
    "Coverage and entropy are blind to order. The TVS sees it, but finds under half of the six.",
)

# %% [markdown]
# ### Where the route score stops resolving
#
# How different must two routes be to count as two? We try two routes of 40 moves that part for a
# detour and join again, and two straight lanes across an open room 40 moves wide.

# %%
main, room = np.arange(41), np.zeros((41, 13), dtype=bool)
detours = {n: both([main, main + 100 * (abs(main - 20) <= n // 2)]) for n in range(1, 40, 2)}
lanes = {gap: both([[(x, y) for x in main] for y in (0, gap)], room) for gap in range(1, 13)}
detours = pd.DataFrame(detours).T.rename_axis("cells in the detour")
lanes = pd.DataFrame(lanes).T.rename_axis("cells between the lanes")
book.save(detours, "resolution_detours.csv")
book.save(lanes, "resolution_lanes.csv")

# %%
figure, panels = pb.plots.style.panels(1, 2, sharey=True)
detours.plot(ax=panels[0], ylabel="score", marker=".")
lanes.plot(ax=panels[1], marker=".")
book.figure(figure, "resolution", "The score of two routes, as they move apart")
detour, gap = (pairs["route score"].gt(1.9).idxmax() for pairs in (detours, lanes))
book.claim(
    [detours["route score"][3] < 1.05, lanes["route score"][1] < 1.05],
    f"A quick dodge, or the next lane, is the same route. Two routes first pass 1.9 with a detour "
    f"of {detour} cells, or with lanes {gap} cells apart. A smaller `sigma` resolves more.",
)

# %% [markdown]
# Does it count too many? Walkers in a single corridor now retreat by several steps, after 5% of
# their moves, and then go on.


# %%
def retreat(depth: int) -> np.ndarray:
    there_and_back = abs(np.arange(-depth, depth + 1)) - depth
    turns = (main >= depth) & (rng.random(len(main)) < 0.05)
    return np.concatenate([at + there_and_back if turns[at] else [at] for at in main])


retreats = pd.DataFrame({n: both([retreat(n) for _ in range(64)]) for n in (1, 2, 4, 8, 16)})
book.table(retreats.rename_axis(columns="steps back"), "retreats")
book.claim(
    retreats.loc["route score", :8] < 1.05,
    "Retreats of up to a fifth of the way are forgiven: a walker who retreats is still near one "
    "who waits.",
)

# %% [markdown]
# ## How sure is it?
#
# Back to Pacman, and the agents of chapter 3. A score describes the *games*, and the ghosts have a
# hand in those. An agent with no dice of its own still takes many routes, because it meets the
# ghosts in many ways. We come back to that at the end.

# %%
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)
reach = pb.time_to_reach(env)
agents = {label: pb.train(name, env, training_seed) for name, label in pb.agents.LABELS.items()}
runs = {label: pb.rollout(env, agent, episodes, seed) for label, agent in agents.items()}
varied = pb.route_score(runs["Wanderer"], reach)
varied

# %% [markdown]
# A Vendi score grows with the sample, so "the score" means little until we fix a size $n$. Our
# interval is for **the score that $n$ such games have on average**.
#
# The usual bootstrap draws with replacement, and a repeated game looks like a favourite route:

# %%
redrawn = rng.integers(episodes, size=(20, episodes))
bootstrap = [pb.vendi_score(varied.similarity[np.ix_(rows, rows)]) for rows in redrawn]
book.claim(
    np.mean(bootstrap) < 0.9 * varied.score,
    f"The bootstrap misleads. The Wanderer's games score {varied.score:.1f}, and 20 resamples of "
    f"them only {np.mean(bootstrap):.1f} on average.",
)

# %% [markdown]
# So `at_size` draws subsamples *without* replacement. Does its 95% interval hold the truth 95% of
# the time? We can check, because we can play as many games as we like. The truth is the mean score
# of many fresh samples of 32. Each experiment gets 64 new episodes, and must find it.


# %%
def in_corridors(*chances: float) -> Callable:
    return lambda n: pb.route_score([world[k] for k in rng.choice(len(chances), n, p=chances)])


def in_pacman(measure: Callable, agent: pb.agents.Agent) -> Callable:
    sigma = measure(pb.rollout(env, agent, 64, seed), reach).sigma
    return lambda n: measure(pb.rollout(env, agent, n, rng), reach, sigma)


scorings = {
    "Corridors at 60 : 30 : 10": in_corridors(0.6, 0.3, 0.1),
    "Corridors at 97 : 3": in_corridors(0.97, 0.03),
    "Q-learning, route score": in_pacman(pb.route_score, agents["Q-learning"]),
    "Q-learning, TVS": in_pacman(pb.tvs, agents["Q-learning"]),
}

# %%
experiments = pd.DataFrame(
    {"case": case, "fresh": score(32).score} | score(64).at_size(32, draws=40, seed=rng)._asdict()
    for case, score in scorings.items()
    for _ in range(trials)
)
truth = experiments.groupby("case")["fresh"].transform("mean")
covered = truth.between(experiments["low"] - 1e-9, experiments["high"] + 1e-9)
experiments = experiments.assign(truth=truth, covered=covered).eval("width = high - low")
coverage = experiments.groupby("case", sort=False)[["truth", "width", "covered"]].mean()
book.save(experiments, "interval_experiments.csv")

# %%
figure, panels = pb.plots.style.panels(2, 2, height=4.4, sharex=True)
for ax, case in zip(panels, scorings, strict=True):
    rows = experiments[experiments["case"] == case].round(6).sort_values(["low", "high"])
    ax.vlines(range(trials), rows["low"], rows["high"], np.where(rows["covered"], "C5", "C1"), lw=1)
    ax.axhline(coverage["truth"][case], color="black", lw=1)
    ax.set(title=case, ylabel="score")
figure.supxlabel("experiments, lowest first (black: the truth; red: a miss)", size=10)
least = coverage["covered"].min()
finding = least >= 0.9, f"The 95% intervals hold the truth {least:.0%} of the time or more"
book.figure(figure, "interval_coverage", "Repeated 95% intervals", finding=finding)
book.table(coverage, "interval_coverage")

# %% [markdown]
# These intervals describe one trained agent. To compare *methods*, train with several seeds, as
# chapter 13 does.
#
# ## Does the ranking survive another sigma?
#
# A count of routes depends on how closely we look, like the length of a coast. `by_sigma` gives the
# count at every resolution. We score the same number of wins for each agent that wins at least half
# of its games.

# %%
wins = {label: played[played.wins] for label, played in runs.items() if played.wins.mean() >= 0.5}
book.needs(len(wins) > 1, "Ranking needs two agents that win at least half of their games.")
size = min(128, *map(len, wins.values()))
results = {label: pb.route_score(won[:size], reach) for label, won in wins.items()}
book.figure(plots.by_sigma(results), "sensitivity", f"Routes among {size} wins, at each sigma")

# %%
sigmas = varied.sigma * np.array([0.5, 0.7, 1, 1.4, 2, 3])
rankings = pd.DataFrame({a: r.by_sigma(sigmas)["route score"] for a, r in results.items()})
rankings = rankings.set_index(pd.Index(sigmas.round(1), name="sigma")).round(6)
book.table(rankings, "rankings", digits=1)
first, last = rankings.idxmax(axis=1).iloc[:4], rankings.idxmin(axis=1).iloc[:4]
book.claim(
    [first.nunique() == 1, last.nunique() == 1, len(rankings.rank(axis=1).drop_duplicates()) > 1],
    f"From half the default sigma to 1.4 times it, the {first.iloc[0]}'s wins hold the most routes "
    f"and the {last.iloc[0]}'s the fewest. But some curves cross, so a close ranking belongs to "
    "one sigma.",
)

# %% [markdown]
# ## Common routes and rare ones
#
# The Vendi score of order $q$ is $(\sum \lambda^q)^{1/(1-q)}$, and at $q = 1$ the exponential of
# the entropy of the $\lambda$. The order says how much a rare route counts. Order 0 counts the
# rarest in full, and order $\infty$ sees only the commonest. The score against $q$ is a *diversity
# profile* (the orders are Pasarkar and Dieng's, after Hill). One set of games is more diverse in
# every sense only if its whole profile lies above the other's.

# %%
profiles = pd.DataFrame({label: result.profile() for label, result in results.items()}).T
finding = profiles[0] > 2 * profiles[2], "Most routes are rare: low orders count many more"
book.figure(plots.profile(results), "profiles", "Diversity profiles", finding=finding)
book.table(profiles.rename(columns="q = {:g}".format).rename_axis("agent"), "profiles", digits=1)

# %% [markdown]
# To rank agents by one number, Nguyen and Dieng's *quality-weighted* score multiplies the diversity
# by the mean quality of the episodes. Here quality is 1 for a win and 0 for a loss, and we score
# all the games. An agent that never wins then gets 0, however varied its games.

# %%
weighted = pb.Trajectories.join(runs).summary()[["win rate"]]
found = {label: pb.diversity.modes(played, reach) for label, played in runs.items()}
weighted["route score, all games"] = [modes.result.score for modes in found.values()]
weighted["quality-weighted"] = [m.result.quality_weighted(m.runs.wins) for m in found.values()]
book.table(weighted, "quality_weighted")

# %% [markdown]
# ## Which routes?
#
# `pb.diversity.modes`, which we just called, looks for *gaps*: groups of games with no games
# between them. Each mode has a typical game and a win rate, so we can see which routes end badly.

# %%
habits = found["Heuristic"]
title = f"The commonest of the heuristic's modes, which number {len(habits)}"
book.figure(plots.modes(habits, reach.walls), "modes_heuristic", title)
book.table(habits.table.head(6), "modes_heuristic")
book.claim(
    (habits.table["win rate"].head(6) < 0.2).any(),
    "A game that is cut short is another route, so some of these modes are ways to lose. That is "
    "why we usually score only the wins.",
)

# %% [markdown]
# Many routes need not mean many modes. Where games shade into each other there is no gap, and so
# one mode. To group by likeness in place of gaps, pass `alike=0.3`: groups then merge while their
# mean similarity is at least 0.3. That joins close modes, and cuts a wide spread into pieces.

# %%
shown = ("Heuristic", "Q-learning", "Wanderer")
pieces = {label: pb.diversity.modes(runs[label], reach, alike=0.3) for label in shown}
book.figure(plots.similarities(pieces), "matrices_by_mode", "Similarities, piece by piece")
book.save(pieces["Wanderer"].table, "modes_wanderer.csv")
spread = pd.DataFrame(
    [(found[a].result.score, found[a].effective, pieces[a].effective) for a in shown],
    pd.Index(shown, name="agent"),
    ["route score", "effective modes", "effective pieces"],
)
book.table(spread, "habits", digits=1)
book.claim(
    spread["route score"]["Wanderer"] > 10 * spread["effective modes"]["Wanderer"],
    "The Wanderer's games are one wide spread: many routes, with hardly a gap among them.",
)

# %% [markdown]
# Browse the pieces. `member` steps through the games of one, from the most typical.

# %% tags=["nbval-ignore-output"]
plots.browse_modes(pieces, reach.walls)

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
wanderers = {name: pb.train("wanderer", env, wander=w) for name, w in path.items()}
contenders = {label: runs[label] for label in learners}
contenders |= {name: pb.rollout(env, agent, episodes, seed) for name, agent in wanderers.items()}
frontier = pb.compare(contenders, reach)

# %%
book.needs("route score" in frontier, "The frontier needs agents that win.")
calm, restless = frontier.loc[min(path, key=path.get)], frontier.loc[max(path, key=path.get)]
gains = restless[["route score", "return"]] / calm[["route score", "return"]] > [2, 0.95]
book.figure(
    plots.frontier(frontier, path, "Wanderer"),
    "frontier",
    "Routes against return and wins (numbers: the setting of wander)",
    finding=(gains, "Wandering adds routes at little cost (numbers: the setting of wander)"),
)
book.table(frontier[["win rate", "return", "length", *MEASURES]], "frontier")

# %% [markdown]
# For the verdict we play more games, and new ones. And we settle whose diversity it is: `repeats=4`
# plays each throw of the ghosts' dice four times, so that only the agent's own dice differ.
# `choice` counts the routes within such repeats. It is 1 where all is left to the ghosts.

# %%
finalists = [*learners, "Wanderer"]
finals = {a: pb.rollout(env, agents[a], 4 * -(-games // 4), seed + 1, repeats=4) for a in finalists}
verdict = pb.Trajectories.join(finals).summary()[["win rate", "return"]]
scores = {a: pb.route_score(played, reach) for a, played in finals.items()}
verdict["route score"] = [result.score for result in scores.values()]
verdict["choice"] = [result.choice().score for result in scores.values()]
book.table(verdict, "verdict")

# %% [markdown]
# ## What we found

# %%
book.claim(
    counted,
    f"**How many.** The route score counts 1 to 8 corridors to within "
    f"{max(worst['route score'].max(), 0.1):.1f}%, with pauses or without. The TVS is out by up to "
    f"{worst['TVS'].max():.0f}%, and coverage and entropy miss order altogether.",
)
book.say(
    f"**How sure.** The 95% intervals held the truth in {least:.0%} to "
    f"{coverage['covered'].max():.0%} of experiments. A score means something only with its sigma "
    "and its sample size, so report both."
)

# %%
learned, wanderer = verdict.loc[learners], verdict.loc["Wanderer"]
book.claim(
    [np.allclose(learned["choice"], 1), learned["route score"].min() > 2],
    f"**Whose.** A learner's games hold about {learned['route score'].mean():.0f} routes, and all "
    "of them are the ghosts' doing: against the same ghosts, it plays the same game. Chapter 13 "
    "takes this apart.",
)
book.claim(
    wanderer[["choice", "win rate", "return"]] > [5, 0.95, learned["return"].max()],
    f"**Good and diverse.** The Wanderer chooses among {wanderer['choice']:.0f} routes of its own. "
    f"It wins {wanderer['win rate']:.1%} of its games, with a higher return than any learner.",
)

# %% [markdown]
# ## Exercises
#
# **1.** Three corridors are used 60%, 30% and 10% of the time. What is the route score at orders
# 1 and $\infty$?
#
# <details><summary>Answer</summary>
#
# Order 1 is the exponential of the entropy of the shares: 2.45. Order $\infty$ is one over the
# largest share: 1.67.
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
# **3.** A detour of 3 cells did not count. Can you make it count as a second route? What is the
# price?
#
# <details><summary>Answer</summary>
#
# Yes, with a $\sigma$ of a fifth of a move. But then every dodge of a ghost counts too. At the left
# of the figure of sigmas the score nears the number of different games: it describes the sample,
# and not the agent.
#
# </details>
#
# The cell below checks all three answers.

# %%
mix = pb.route_score([world[0]] * 6 + [world[1]] * 3 + [world[2]]).profile()
of_four = pb.route_score(world * 250).at_size(4, draws=2000).score
dodge = pb.route_score([main, main + 100 * (abs(main - 20) <= 1)], sigma=0.2).score
print(f"1. {mix[1]:.2f} and {mix[np.inf]:.2f}\n2. {of_four:.1f}\n3. {dodge:.2f}")
assert np.allclose([mix[1], mix[np.inf], of_four, dodge], [2.45, 1.67, 2.47, 2], atol=0.05)

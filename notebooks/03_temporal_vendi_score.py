# %% [markdown]
# # 3. Do they win the same way?
#
# Two agents can earn the same return and behave quite differently. One repeats a single drill;
# the other has a dozen ways to clear the maze. A reward curve cannot tell them apart. In this
# chapter we ask of each agent: **how many different games does it play?**
#
# The **Temporal Vendi Score** (TVS) answers with one number, from 1 (every game is the same) to
# $N$ (all $N$ games are different). It comes from the paper *Beyond Reward Maximization: Evaluating
# the Diversity of Trajectories in Reinforcement Learning with Temporal Vendi Score*, and joins
# Cuturi's global alignment kernel to Friedman and Dieng's Vendi score.

# %%
from itertools import permutations
from math import ceil
from pathlib import Path
from typing import Optional

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
maze: str = "small"  # tiny, small, medium, or the path of a .lay file
ghosts: Optional[int] = None  # None keeps all of the maze's ghosts
policies: str = "all"  # all, or method names and saved agents (.npz), separated by commas
episodes: int = 256  # games that each agent plays
seed: int = 42  # of those games
training_seed: int = 0  # of the learners' training
training_episodes: Optional[int] = None  # games that a learner trains on; None is its default
epsilon: float = 0.0  # the share of every agent's moves that are made at random
scored: str = "auto"  # which episodes count; one of: auto, wins, all
sigma: Optional[float] = None  # width of the local kernel; None applies the sigma rule
band: float = 0.2  # how far apart in time two states may align, as a share of the length
q: float = 2.0  # order of the Vendi score
epsilons: str = "0,0.05,0.1,0.2,0.3,0.5,0.75,1"  # the sweep on the heuristic
jitters: str = "1e-8,1e-6,1e-4,1e-3,1e-2,1e-1"  # added to the diagonal, as a check
matrix: str = ""  # a saved similarity matrix (.npy) to include in that check
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("03_temporal_vendi_score", globals())
plots, readable = pb.plots.diversity, pb.diversity.readable

# %% [markdown]
# ## The agents and their games
#
# We train the agents that `policies` names. By default they are those of chapter 2 and the
# Wanderer, a planner that chapter 4 builds to be both good and varied.

# %%
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)
effort = {} if training_episodes is None else {"episodes": training_episodes}


def obtain(name: str) -> tuple[str, str, pb.agents.Agent]:
    """A label, a folder for its files, and the agent."""
    if name.lower().endswith(".npz"):
        return f"{Path(name).stem} (saved)", f"saved_{Path(name).stem}", pb.load_agent(name, env)
    learns = name.lower().replace("-", "_").replace(" ", "_") in pb.agents.LEARNERS
    agent = pb.train(name, env, training_seed, **(effort if learns else {}))
    book.save(agent, f"{agent.method}/{agent.method}.npz")
    return agent.label, agent.method, agent


# %% [markdown]
# All play the same games. Of each we keep the **trajectory** $\tau = (s_1, \dots, s_T)$: the cells
# that Pacman stood on, in order.

# %%
names = pb.agents.LABELS if policies == "all" else policies.split(",")
agents, folders = {}, {}
for label, folder, agent in (obtain(name.strip()) for name in names):
    if label in agents:
        raise ValueError(f"policies has two agents called {label}; give each file its own name")
    agents[label], folders[label] = agent.with_epsilon(epsilon) if epsilon else agent, folder
runs = {label: pb.rollout(env, agent, episodes, seed) for label, agent in agents.items()}

# %% [markdown]
# Here is one game of the agent that we shall follow most closely.

# %%
focus = "Q-learning" if "Q-learning" in agents else next(iter(agents))
book.gif(pb.agents.replay(env, agents[focus], seed).gif(), folders[focus], f"A game of {focus}")

# %% [markdown]
# ## The score in four steps
#
# **1. How far apart are two cells?** The *time to reach* $d(s, s')$ is the fewest moves from one to
# the other. Two cells on either side of a wall can be far apart.
#
# **2. How alike are they?** The *local kernel* $\kappa = e^{-d / \sigma}$ is 1 for the same cell
# and falls with distance. The width $\sigma$ says how fast.
#
# **3. How alike are two trajectories?** An *alignment* walks through both from start to end, at
# each step advancing one or both. Its worth is the product of $\kappa$ over the cells that it
# pairs. The *global alignment kernel* $G$ adds up all alignments, by a recursion:
#
# $$G_{i,j} = \kappa(s_i, s'_j)\,(G_{i-1,j-1} + G_{i-1,j} + G_{i,j-1})$$
#
# A *band* keeps $i$ and $j$ within a share of the longer length of each other: a fifth, as
# published.

# %%
reach = pb.time_to_reach(env)


def alignment(first: np.ndarray, second: np.ndarray, sigma: float) -> float:
    distances = reach.among(np.concatenate([first, second]))[: len(first), len(first) :]
    kappa = np.exp(-distances / sigma)
    total, widest = np.zeros(np.add(kappa.shape, 1)), ceil(round(band * max(kappa.shape), 9))
    total[0, 0] = 1
    for i, j in np.ndindex(kappa.shape):
        if abs(i - j) <= widest:
            total[i + 1, j + 1] = kappa[i, j] * (total[i, j] + total[i, j + 1] + total[i + 1, j])
    return total[-1, -1]


# %% [markdown]
# **4. How many different trajectories are there?** We scale $G$ so that each trajectory has
# similarity 1 with itself, which gives an $N \times N$ matrix $K$. The eigenvalues $\lambda$ of
# $K / N$ sum to one, and act as the shares of distinct behaviours. The Vendi score of order
# $q = 2$ is $1 / \sum \lambda^2$: three equally common behaviours give $1 / (3 \times 1/9) = 3$.
# Lower orders give rare behaviours more weight.


# %%
def plain_tvs(trajectories: list[np.ndarray], sigma: float) -> float:
    raw = np.array([[alignment(a, b, sigma) for b in trajectories] for a in trajectories])
    own = np.sqrt(raw.diagonal())
    shares = np.linalg.eigvalsh((raw / np.outer(own, own)).clip(0, 1)).clip(0)
    return 1 / ((shares / shares.sum()) ** 2).sum()


# %% [markdown]
# That is the whole method. `pb.tvs` computes the same number with compiled code that does not
# overflow on long games. We check it at order 2, on the openings of a few games and on ten copies
# of one game.

# %%
openings = [states[: 50 + row] for row, states in enumerate(runs[focus][:8])]
by_hand, by_library = plain_tvs(openings, 500), pb.tvs(openings, reach, 500, band, q=2).score
assert np.isclose(by_hand, by_library, rtol=1e-9)
game = runs[focus].states[0]
print(f"by hand {by_hand:.6f}, pb.tvs {by_library:.6f}")
print(f"one game, ten times over: {pb.tvs([game] * 10, reach, sigma, band, q).score:.2f}")

# %% [markdown]
# ## The comparison
#
# We care about different ways to *succeed*, so unless `scored` says otherwise, `pb.compare` scores
# the wins, and leaves a blank where there are too few. One $\sigma$ serves every agent. The
# published rule is the median length, times the median distance between visited cells, over
# $\ln 2$. We apply it to the best agents' games, so that a poor newcomer changes nobody's score.
#
# A `Comparison` holds that table, and which games went into it.

# %%
comparison = pb.diversity.Comparison(runs, reach, scored=scored, sigma=sigma, band=band, q=q)
table, width = comparison.table, comparison.sigma("TVS")
performance = ["win rate", "return", "score", "length", "fallback share"]
book.table(table[[*performance, "scored", "scored episodes", "TVS"]], "performance")
book.say(f"Sigma is {width:,.0f} moves: {table['sigma from'].iloc[0]}.")

# %% [markdown]
# Before we read much into that last column, we need a control. What if we hide the routes, by
# replacing every state with the same cell? Only the games' lengths are left, so a measure of routes
# should fall to 1. That is `lengths only`. Beside it stands the **route score**, pacbook's own
# measure, which takes the pace out of each game before aligning. Chapter 4 tests it.

# %%
left = table["lengths only"] / table["TVS"]
remains = (left[table["TVS"] > 1.5].median() > 1 / 3, "Much of the TVS is left with no routes")
book.figure(plots.scores(table), "tvs_summary", "Both scores of each agent", finding=remains)
scores = table[["TVS", "lengths only", "route score"]].assign(**{"lengths only / TVS": left})
book.table(scores, "scores")

# %% [markdown]
# The matrices show where the lengths come in. We sort each agent's games by length, and for an
# agent with too few wins we take all its games. The kernel favours games of equal length, and where
# two lengths differ by more than the band, the similarity is exactly 0.

# %%
kept = {a: runs[a][rows] if rows.any() else runs[a] for a, rows in comparison.chosen.items()}
results = {label: pb.tvs(games, reach, width, band, q) for label, games in kept.items()}
by_length = {label: np.argsort(games.lengths, kind="stable") for label, games in kept.items()}
corners = [results[a].similarity[order[0], order[-1]] for a, order in by_length.items()]
figure = plots.similarities(results, orders=by_length, label="games, shortest first")
dark = (max(corners) < 0.05, "An agent's shortest and longest games have nothing in common")
book.figure(figure, "similarity_matrices", "Similarity matrices and the TVS", finding=dark)

# %%
book.needs("Random" in runs, "Put `random` among the policies to see the TVS of aimless play.")
aimless = pb.tvs(runs["Random"], reach, width, band, q)
book.claim(
    [
        aimless.score > 3,
        aimless.lengths_only > 0.85 * aimless.score,
        runs["Random"].wins.mean() < 0.1,
    ],
    f"Random play has a TVS of {aimless.score:.1f}, of which {aimless.lengths_only:.1f} is left "
    "with the routes hidden. Almost all of its diversity is in dying at different times.",
)

# %% [markdown]
# Try it yourself. Narrow $\sigma$ until every game is unlike every other. Open the band, and see
# whether the corners light up. Lower $q$ to count rare games in full, and add episodes. The calls
# below the picture give its numbers, in a cell of your own. Here the band holds for the route score
# too, which usually has none.

# %% tags=["nbval-ignore-output"]
plots.explore(kept[focus], reach, sigma=width, band=band, q=q, name="kept[focus]")

# %% [markdown]
# ## Quality against diversity
#
# A score grows with the number of games scored, and agents that win more have more. So to rank
# agents we take each score at one common sample size $n$. The bars are 95% intervals. They cover
# the luck of the games, for these trained agents; training again would give a somewhat different
# agent (chapter 13).
#
# Can agents be level in quality, with intervals that overlap, and yet far apart in routes?

# %%
book.needs("n" in table, "An interval needs four scored games or more.")
routes = table["route score at n"].dropna()


def widest_gap(quality: str) -> tuple[float, str, str]:
    """Of two agents that are level in this quality, the most by which one's routes are more."""
    low, high = table[f"{quality} low"], table[f"{quality} high"]
    level = [
        (a, b) for a, b in permutations(routes.index, 2) if low[a] <= high[b] and low[b] <= high[a]
    ]
    return max([(routes[a] / routes[b], a, b) for a, b in level], default=(1, focus, focus))


# %%
differ = (widest_gap("win rate")[0] > 2, "Agents that win equally often differ in diversity")
figure = plots.quality_diversity(table, "win rate")
book.figure(figure, "win_rate_diversity", "Win rate and diversity", finding=differ)

# %%
gap, varied, plain = widest_gap("return")
hides = (gap > 2, "The same return can hide few routes or many")
figure = plots.quality_diversity(table, "return")
book.figure(figure, "quality_diversity", "Return and diversity", finding=hides)
common = table.filter(regex="^n$|^(TVS|route score) (at n|low|high)|rising")
book.save(common, "at_common_size.csv")
readable(common, digits=1)

# %% [markdown]
# `still rising` names the scores that gain over a tenth between the common size and all the scored
# games. Those are fair to compare, but are not yet the whole repertoire. The full curve shows how
# far each has to go.

# %%
growth = {label: result.convergence() for label, result in results.items()}
curves = {label: draws.groupby("episodes")["score"].mean() for label, draws in growth.items()}
short = [curve.loc[:10].max() < 0.9 * curve.iloc[-1] for curve in curves.values()]
understates = (np.mean(short) > 0.5, "Ten games understate the TVS")
figure = plots.convergence(growth, measure="TVS")
book.figure(figure, "tvs_convergence", "The TVS against the sample size", finding=understates)
print(f"{focus}:", ", ".join(f"{score:.1f} at {size}" for size, score in curves[focus].items()))

# %% [markdown]
# ## Whose diversity is it?
#
# So far we have counted different *games*. But a game has two authors, and the ghosts move at
# random. An agent with no dice of its own still plays many games, because it is chased in many
# ways. To hear from the agent alone, we replay each game with the ghosts' dice fixed. The routes
# that are left are its **choice**.

# %%
repeated = {a: pb.rollout(env, agent, 128, seed, repeats=8) for a, agent in agents.items()}
replays = pb.compare(repeated, reach, scored="all", band=band)
fixed = replays.index[(replays["choice"] == 1) & (replays["route score"] > 1.5)]
book.table(replays[["route score", "choice"]], "choice")
book.claim(
    len(fixed) > 0,
    f"With the ghosts' dice fixed, these play one game only: {', '.join(fixed)}. "
    "Their scores say how variously they *answer the ghosts*, and not that they pick among routes.",
    otherwise="No agent here owes all of its routes to the ghosts.",
)

# %% [markdown]
# Every other score in this chapter is choice and luck together. Chapter 13 takes them apart.
#
# ## Would something simpler do?
#
# *Coverage* is the share of open cells that an agent ever visits. *Occupancy entropy* says how
# evenly it spreads its visits. But to win, Pacman must eat every pellet, wherever it lies.

# %%
simpler = table[["TVS", "route score", "coverage", "entropy"]] if "coverage" in table else scores
spread = (simpler.max() / simpler.min()).reindex(["TVS", "coverage", "entropy"])
blind = (spread[["coverage", "entropy"]] < 1.05).all() and spread["TVS"] > 2
finding = (blind, "Coverage and entropy cannot tell these agents apart")
book.figure(plots.beside_occupancy(table), "coverage_entropy", "Four measures", finding=finding)
book.table(simpler, "coverage_entropy")

# %% [markdown]
# A heatmap shows *where* an agent goes. What can still differ between games is the *order*, so in
# the overlay each of a few games has its own lane, and colour is time. Where a corridor is one
# colour, the games agree on when to take it.

# %%
book.figure(plots.occupancy(kept[focus], reach.walls), "occupancy_heatmap", f"Where {focus} goes")
book.figure(
    plots.overlay(kept[focus], reach.walls), "trajectory_overlay", f"When {focus} goes there"
)

# %% [markdown]
# ## Can we buy diversity with noise?
#
# We make the heuristic move at random with probability $\epsilon$. Its wins may soon be too few to
# score, so here we score all games, at the comparison's $\sigma$.

# %%
heuristic = pb.train("heuristic", env)
levels = sorted(float(level) for level in epsilons.split(","))
noisy = {e: pb.rollout(env, heuristic.with_epsilon(e), episodes, seed) for e in levels}
swept = pb.compare(noisy, reach, scored="all", band=band, q=q, **table.attrs).rename_axis("epsilon")
calm, peak, wild = (swept.loc[e] for e in (levels[0], swept["TVS"].idxmax(), levels[-1]))

# %%
rises = swept[["TVS", "route score"]].max() > 1.5 * calm[["TVS", "route score"]]
costs = (rises.all() and peak["win rate"] < calm["win rate"] / 2, "Noise buys diversity with wins")
figure = plots.sweep(swept, "epsilon", "win rate")
book.figure(figure, "epsilon_sweep", "The heuristic with random moves", finding=costs)
book.table(swept.filter(regex="^(win rate|return|length|n)$|at n"), "epsilon_sweep")

# %%
book.say(f"The TVS peaks at epsilon {peak.name:g}, where {peak['win rate']:.0%} of games are won.")
book.claim(
    [
        wild["TVS"] < 0.9 * peak["TVS"],
        wild["length"] < peak["length"] / 1.5,
        wild["win rate"] < 0.1,
    ],
    "Past the peak, more noise gives *less* diversity: Pacman dies so soon that his games have "
    "little room to differ.",
)

# %% [markdown]
# Neither score knows good play from bad. Always read them beside the win rate.
#
# ## Is the number stable?
#
# With a band, $K$ can have negative eigenvalues, which the score clamps to zero. The usual remedy
# is *jitter*: add a little to the diagonal, and scale back. If a tiny jitter moved the score, we
# would be measuring rounding errors.


# %%
def change(similarity: np.ndarray, jitter: float) -> float:
    jittered = (similarity + jitter * np.eye(len(similarity))) / (1 + jitter)
    return 100 * (pb.vendi_score(jittered, q) / pb.vendi_score(similarity, q) - 1)


matrices = {label: result.similarity for label, result in results.items()}
matrices |= {Path(matrix).name: np.load(matrix)} if matrix else {}
checks = pd.DataFrame(
    {"agent": label, "jitter": jitter, "change in TVS (%)": change(similarity, jitter)}
    for label, similarity in matrices.items()
    for jitter in map(float, jitters.split(","))
)

# %%
largest = checks["change in TVS (%)"].abs().groupby(checks["jitter"]).max()
stable = (largest.loc[:1e-3] < 0.5, "Jitter up to 0.001 moves no score by half a per cent")
ax = pb.plots.charts.curve(checks, "jitter", "change in TVS (%)", "agent", log_x=True)
book.figure(ax, "jitter", "The TVS under jitter", finding=stable)
book.table(largest.rename("largest change (%)").rename("{:g}".format).to_frame().T, "jitter")

# %% [markdown]
# ## The files
#
# A build also writes the whole table, and a folder for each agent, with its pictures under
# `figures/` and its numbers under `data/results/`. `pb.read_trajectories` reads the saved games
# back, and `pb.load_agent` the agent.

# %%
book.save(table, "tvs_summary.csv")
book.save(table, "tvs_summary.json")
book.save(checks, "jitter.json")
for label, games in runs.items() if output else ():
    folder, settings = folders[label], {"agent": label, "band": band, "q": q, "seed": seed}
    facts = {"return": games.returns, "score": games.scores, "length": games.lengths}
    facts |= {"outcome": np.where(games.wins, "win", "loss"), "scored": comparison.chosen[label]}
    files = {
        "metrics.json": settings | table.loc[label].to_dict(),
        "similarity_matrix.npy": results[label].similarity.round(4).astype(np.float32),
        "tvs_convergence.json": growth[label],
        "trajectories.npz": games,
        "episodes.csv": pd.DataFrame(facts).rename_axis("episode"),
    }
    for name, content in files.items():
        book.save(content, f"{folder}/{name}")

# %%
for label, games in kept.items() if output else ():
    result, order, folder = results[label], by_length[label], folders[label]
    pictures = {
        "similarity_matrix": plots.similarity(result, order=order, label="games, shortest first"),
        "occupancy_heatmap": plots.occupancy(games, reach.walls),
        "trajectory_overlay": plots.overlay(games, reach.walls),
        "tvs_convergence": plots.convergence({label: growth[label]}, measure="TVS"),
    }
    title = f"{label}: TVS {result.score:.1f} over {len(games)} games"
    for name, picture in pictures.items():
        book.save(picture, f"{folder}/{name}.png", title)
    if label != focus:
        book.save(pb.agents.replay(env, agents[label], seed).gif(), f"{folder}.gif")

# %% [markdown]
# ## What we found

# %%
book.claim(
    routes.max() > 3 * routes.min(),
    f"**Their games differ, and not equally.** Over {table['n'].max():.0f} scored games, route "
    f"scores run from {routes.min():.0f} ({routes.idxmin()}) to {routes.max():.0f} "
    f"({routes.idxmax()}).",
)
book.claim(
    gap > 2,
    f"**Return does not show it.** {plain} and {varied} earn {table['return'][plain]:,.0f} and "
    f"{table['return'][varied]:,.0f}, with {routes[plain]:.0f} and {routes[varied]:.0f} routes.",
    otherwise="No two agents here are level in return and far apart in routes.",
)

# %%
book.claim(blind, "**Nor do coverage and entropy**, which differ by under 5% between the agents.")
book.claim(
    len(fixed) > len(agents) / 2,
    f"**For most agents it is all luck.** {len(fixed)} of the {len(agents)} have no choice at all. "
    f"The most is {replays['choice'].max():.0f} routes ({replays['choice'].idxmax()}).",
    otherwise=f"{len(fixed)} of the {len(agents)} agents owe all their routes to the ghosts.",
)
book.claim(
    remains[0],
    f"**The TVS counts lengths as well as routes.** With the routes hidden, the agents keep "
    f"{left.min():.0%} to {left.max():.0%} of it. Chapter 4 asks what each number measures.",
    otherwise="There is little TVS to explain, or little of it comes from the games' lengths.",
)

# %% [markdown]
# ## Exercises
#
# **1.** An agent plays one game nine times in ten, and a wholly different one otherwise. What is
# its score at $q = 2$?
#
# <details><summary>Answer</summary>
#
# The eigenvalues are the shares, so the score is $1 / (0.9^2 + 0.1^2) = 1.22$, and not 2. Order 2
# counts common behaviour and nearly ignores the rare.
#
# </details>
#
# **2.** Take one game, and the same game with a pause after every move. The route is the same.
# What is the TVS of the pair, with the published band?
#
# <details><summary>Answer</summary>
#
# It is 2. One is twice as long as the other, so no alignment fits inside the band and their
# similarity is 0. The route score is 1.
#
# </details>
#
# **3.** The heuristic follows fixed rules. What is its TVS in a maze with no ghosts?
#
# <details><summary>Answer</summary>
#
# It plays the same game every time, and scores 1. A score describes an agent *in its environment*.
#
# </details>
#
# The cell below works out all three answers.

# %%
kinds = np.array([0] * 9 + [1])
pair = [game, game.repeat(2, axis=0)]
alone = pb.rollout(gym.make("pacbook/Pacman-v0", layout=maze, ghosts=0), heuristic, 32, seed)
print(f"1. nine to one: {pb.vendi_score(kinds[:, None] == kinds):.2f}")
print(
    f"2. TVS {pb.tvs(pair, reach).score:.2f}, route score {pb.route_score(pair, reach).score:.2f}"
)
print(f"3. the heuristic without ghosts: {pb.tvs(alone, reach).score:.2f}")

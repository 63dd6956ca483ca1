# %% [markdown]
# # 3. Do they win the same way?
#
# Two agents can earn the same return and behave quite differently. One repeats a single drill;
# the other has a dozen ways to clear the maze. A reward curve cannot tell them apart. In this
# chapter we ask of each agent: **how many different things does it do?**
#
# The **Temporal Vendi Score** (TVS) answers with one number, from 1 (every game is the same) to
# $N$ (all $N$ games are different). It comes from the paper *Beyond Reward Maximization: Evaluating
# the Diversity of Trajectories in Reinforcement Learning with Temporal Vendi Score*, and joins
# Cuturi's global alignment kernel to Friedman and Dieng's Vendi score.

# %%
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
plots = pb.plots.diversity


def headline(finding: str, subject: str) -> str:
    """A figure's title. The findings were checked at the default parameters only."""
    return finding if book.at_defaults else subject


# %% [markdown]
# ## The agents and their games
#
# We train the agents of chapter 2, and add the Wanderer, a planner that chapter 4 builds to be both
# good and varied. All play the same game. Of each episode we keep the **trajectory**
# $\tau = (s_1, \dots, s_T)$: the cells that Pacman stood on, in order.

# %%
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)
effort = {} if training_episodes is None else {"episodes": training_episodes}
agents, folders = {}, {}
for name in pb.agents.LABELS if policies == "all" else map(str.strip, policies.split(",")):
    if name.lower().endswith(".npz"):
        agent, stem = pb.load_agent(name, env), Path(name).stem
        label, folder = f"{stem} (saved)", f"saved_{stem}"
    else:
        learns = name.lower().replace("-", "_").replace(" ", "_") in pb.agents.LEARNERS
        agent = pb.train(name, env, training_seed, **(effort if learns else {}))
        label, folder = agent.label, agent.method
        book.save(agent, f"{folder}/{folder}.npz")
    if label in agents:
        raise ValueError(f"policies has two agents called {label}; give each file its own name")
    agents[label], folders[label] = agent.with_epsilon(epsilon) if epsilon else agent, folder

runs = {label: pb.rollout(env, agent, episodes, seed) for label, agent in agents.items()}

# %% [markdown]
# Here is one game of the agent that we shall follow most closely.

# %%
focus = "Q-learning" if "Q-learning" in agents else next(iter(agents))
book.gif(pb.agents.replay(env, agents[focus], seed).gif(), folders[focus])
for label in agents.keys() - {focus}:
    book.save(pb.agents.replay(env, agents[label], seed).gif(), f"{folders[label]}.gif")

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
# pairs. The *global alignment kernel* adds up all alignments, by a recursion:
#
# $$GA(i, j) = \kappa(s_i, s'_j)\,\big[GA(i-1, j-1) + GA(i-1, j) + GA(i, j-1)\big]$$
#
# A *band* keeps $i$ and $j$ within a fifth of the longer length of each other.

# %%
reach = pb.time_to_reach(env)


def alignment(first: np.ndarray, second: np.ndarray, sigma: float, band: float = 0.2) -> float:
    distances = reach.among(np.concatenate([first, second]))[: len(first), len(first) :]
    kappa = np.exp(-distances / sigma)
    total = np.zeros((len(first) + 1, len(second) + 1))
    total[0, 0] = 1
    for i, j in np.ndindex(kappa.shape):
        if abs(i - j) <= ceil(band * max(kappa.shape)):
            total[i + 1, j + 1] = kappa[i, j] * (total[i, j] + total[i, j + 1] + total[i + 1, j])
    return total[-1, -1]


# %% [markdown]
# **4. How many different trajectories are there?** We scale $GA$ so that each trajectory has
# similarity 1 with itself, which gives an $N \times N$ matrix $K$. The eigenvalues $\lambda$ of
# $K / N$ sum to one, and act as the shares of distinct behaviours. The Vendi score of order
# $q = 2$ is $1 / \sum \lambda^2$: three equally common behaviours give $1 / (3 \times 1/9) = 3$.


# %%
def plain_tvs(trajectories: list[np.ndarray], sigma: float) -> float:
    raw = np.array([[alignment(a, b, sigma) for b in trajectories] for a in trajectories])
    own = np.sqrt(raw.diagonal())
    similarity = (raw / np.outer(own, own)).clip(0, 1)
    shares = np.linalg.eigvalsh(similarity).clip(0)
    return 1 / ((shares / shares.sum()) ** 2).sum()


# %% [markdown]
# That is the whole method. `pb.tvs` computes the same number with compiled code that does not
# overflow on long games. We check it on the openings of a few games, and on two known answers.

# %%
openings = [states[: 50 + row] for row, states in enumerate(runs[focus][:8])]
by_hand, by_library = plain_tvs(openings, sigma=500), pb.tvs(openings, reach, sigma=500).score
assert np.isclose(by_hand, by_library, rtol=1e-9)
print(f"by hand {by_hand:.6f}, pb.tvs {by_library:.6f}")

game = runs[focus].states[0]
print(f"one game, ten times over:     {pb.tvs([game] * 10, reach).score:.2f}")
print(f"that game and its first half: {pb.tvs([game, game[: len(game) // 2]], reach).score:.2f}")

# %% [markdown]
# ## The comparison
#
# We care about different ways to *succeed*, so we score an agent's wins if it has at least 20, and
# otherwise all its games. One $\sigma$ serves every agent, by the published rule: the median
# length, times the median distance between visited cells, over $\ln 2$.
#
# `pb.compare` gives the table; a `Comparison` also keeps the matrices behind it.

# %%
comparison = pb.diversity.Comparison(runs, reach, scored=scored, sigma=sigma, band=band, q=q)
table, results = comparison.table, comparison.scores["TVS"]
kept = {label: runs[label][comparison.chosen[label]] for label in runs}
book.save(table, "tvs_summary.csv")
book.save(table, "tvs_summary.json")
performance = ["win rate", "return", "score", "length", "fallback share"]
book.table(table[[*performance, "scored", "scored episodes", "TVS"]], "performance")

# %% [markdown]
# Before we read much into that last column, we need a control. What if we hide the routes, by
# replacing every state with the same cell? Only the games' lengths are left, so a measure of routes
# should fall to 1. That is `lengths only`. Beside it stands the **route score**, pacbook's own
# measure, which takes the pace out of each game before aligning. Chapter 4 tests it.

# %%
title = headline("Much of the TVS remains when only the lengths are left", "Both scores")
book.figure(plots.scores(comparison, title=title), "tvs_summary")
left = table["lengths only"] / table["TVS"]
scores = table[["TVS", "lengths only", "route score"]].assign(**{"lengths only / TVS": left})
book.table(scores, "scores")
book.say(
    f"With the routes hidden, the agents keep from {left.min():.0%} ({left.idxmin()}) to "
    f"{left.max():.0%} ({left.idxmax()}) of their TVS. "
    f"Sigma is {comparison.sigma('TVS'):,.0f} moves."
)
learners = [pb.agents.LABELS[name] for name in pb.agents.LEARNERS]
if book.at_defaults:
    assert left["Random"] > 0.85 and left[learners].min() > 0.3

# %% [markdown]
# Random play looks about as diverse as a trained agent, but almost all of that is dying at
# different times. The matrices show why. We sort each agent's episodes by length. The kernel
# favours games of equal length, so the corners go dark. Where two lengths differ by more than the
# band, the similarity is exactly 0. Near the diagonal, a $\sigma$ far wider than the maze makes
# most games look alike.

# %%
by_length = {label: np.argsort(part.lengths, kind="stable") for label, part in kept.items()}
title = headline("Only games of similar length can be alike", "Similarity matrices and the TVS")
figure = plots.similarities(
    results, orders=by_length, label="episodes, shortest first", title=title
)
book.figure(figure, "similarity_matrices")

# %% [markdown]
# Try it yourself. Narrow $\sigma$ until every game is unlike every other. Open the band, and see
# that the corners stay dark. Lower $q$ to count rare games in full, and add episodes.

# %% tags=["nbval-ignore-output"]
plots.explore(kept[focus], reach)

# %% [markdown]
# ## Quality against diversity
#
# A score grows with the number of episodes scored, and agents that win more have more. So here
# every agent is scored at one common sample size $n$: half the fewest that any agent has. The bars
# are 95% intervals. They cover the luck of the games, for these trained agents; training again
# would give a somewhat different agent.

# %%
title = headline("Agents that win equally often differ in diversity", "Win rate and diversity")
book.figure(plots.quality_diversity(comparison, "win rate", title=title), "win_rate_diversity")
title = headline("The same return can hide few routes or many", "Return and diversity")
book.figure(plots.quality_diversity(comparison, "return", title=title), "quality_diversity")
book.table(table.filter(regex="^n$|at n|low|high|rising"), "at_common_size", digits=1)
if book.at_defaults:
    planner, wanderer = table.loc["Expectimax"], table.loc["Wanderer"]
    assert abs(wanderer["return"] / planner["return"] - 1) < 0.05
    assert abs(wanderer["win rate"] - planner["win rate"]) < 0.03
    assert wanderer["route score low"] > planner["route score high"]
    assert planner["TVS at n"] < table.loc[learners, "TVS at n"].min()
    assert planner["route score at n"] > table.loc[learners, "route score at n"].median()
    assert planner["lengths only"] < table.loc[learners, "lengths only"].min()

# %% [markdown]
# The two scores can disagree. The TVS puts Expectimax below every learner, yet it takes as many
# routes as they do. Its games are more alike in length, and the TVS counts that.
#
# `still rising` names the scores that gain over a tenth between the common size and all the scored
# episodes. Those are fair to compare, but are not yet the agent's full repertoire. The whole curve
# shows how far each has to go.

# %%
growth = {label: result.convergence() for label, result in results.items()}
title = headline("A few dozen episodes understate the TVS", "The TVS against the sample size")
book.figure(plots.convergence(growth, measure="TVS", title=title), "tvs_convergence")
mean_growth = growth[focus].groupby("episodes")["score"].mean()
print(f"{focus}:", ", ".join(f"{score:.1f} at {size}" for size, score in mean_growth.items()))
if book.at_defaults:
    assert mean_growth.loc[:40].max() < 0.9 * results[focus].score

# %% [markdown]
# ## Would something simpler do?
#
# *Coverage* is the share of open cells that an agent ever visits. *Occupancy entropy* says how
# evenly it spreads its visits. But to win, Pacman must eat every pellet, so every winner goes
# almost everywhere.

# %%
title = headline("Coverage and entropy cannot tell the winners apart", "Four measures of diversity")
book.figure(plots.beside_occupancy(comparison, title=title), "coverage_entropy")
book.table(table[["TVS", "route score", "coverage", "entropy"]], "coverage_entropy")
if book.at_defaults:
    winners = table[table["scored"] == "wins"]
    assert np.ptp(winners["coverage"]) < 0.05 and np.ptp(winners["entropy"]) < 0.1
    assert winners["TVS"].max() > 3 * winners["TVS"].min()

# %% [markdown]
# A heatmap shows *where* an agent goes. What differs between games is the *order*, so in the
# overlay each of eight games has its own lane, and colour is time. Where a corridor is one colour,
# the games agree on when to take it.

# %%
title = headline("Q-learning goes everywhere, and most through two junctions", f"{focus}'s visits")
book.figure(plots.occupancy(kept[focus], reach.walls, title=title), "occupancy_heatmap")
title = headline("Q-learning's games open alike, and then part ways", f"{focus}'s games")
book.figure(plots.overlay(kept[focus], reach.walls, title=title), "trajectory_overlay")

# %% [markdown]
# ## Can we buy diversity with noise?
#
# We make the heuristic move at random with probability $\epsilon$. Its wins soon become too few to
# score, so here we score all games, at the comparison's $\sigma$.

# %%
heuristic = pb.train("heuristic", env)
levels = [float(level) for level in epsilons.split(",")]
noisy = {e: pb.rollout(env, heuristic.with_epsilon(e), episodes, seed) for e in levels}
sweep = pb.diversity.Comparison(noisy, reach, scored="all", band=band, q=q, **table.attrs)
title = headline("Noise raises both scores, and costs the wins", "The heuristic with random moves")
book.figure(plots.sweep(sweep, "epsilon", "win rate", title=title), "epsilon_sweep")
swept = sweep.table.rename_axis("epsilon")
book.table(swept.filter(regex="^(win rate|return|length|n)$|at n"), "epsilon_sweep")
peak = swept.get("TVS at n", swept["TVS"]).idxmax()
book.say(
    f"The TVS peaks at epsilon {peak:g}, where the heuristic wins "
    f"{swept.loc[peak, 'win rate']:.0%} of its games."
)
if book.at_defaults:
    assert 0 < peak < 1 and swept.loc[peak, "win rate"] < swept.loc[0, "win rate"] / 3
    assert swept.loc[peak, "TVS"] > 2 * swept.loc[0, "TVS"]
    assert swept.loc[peak, "route score"] > 2 * swept.loc[0, "route score"]
    assert swept.loc[1, "length"] < swept.loc[peak, "length"] / 1.5

# %% [markdown]
# Past the peak, more noise gives *less* diversity: Pacman dies so soon that his games have little
# room to differ. Neither score knows good play from bad. Always read them beside the win rate.
#
# ## Is the number stable?
#
# With a band, $K$ can have negative eigenvalues, which the score clamps to zero. The usual remedy
# is *jitter*: add a little to the diagonal, and scale back. If a tiny jitter moved the score, we
# would be measuring rounding errors.

# %%
matrices = {label: result.similarity for label, result in results.items()}
if matrix:
    matrices[Path(matrix).name] = np.load(matrix)


def change(similarity: np.ndarray, jitter: float) -> float:
    jittered = (similarity + jitter * np.eye(len(similarity))) / (1 + jitter)
    return 100 * (pb.vendi_score(jittered, q) / pb.vendi_score(similarity, q) - 1)


checks = pd.DataFrame(
    {"agent": label, "jitter": jitter, "change in TVS (%)": change(similarity, jitter)}
    for label, similarity in matrices.items()
    for jitter in map(float, jitters.split(","))
)
title = headline("Jitter up to 0.001 moves no score by half a per cent", "The TVS under jitter")
ax = pb.plots.charts.curve(checks, "jitter", "change in TVS (%)", "agent", log_x=True, title=title)
book.figure(ax, "jitter")
book.save(checks, "jitter.json")
largest = checks.groupby("jitter")["change in TVS (%)"].agg(lambda changes: changes.abs().max())
book.table(largest.rename("largest change (%)").rename("{:g}".format).to_frame().T, "jitter")
if book.at_defaults:
    assert largest[:1e-3].max() < 0.5

# %% [markdown]
# ## The files for each agent
#
# A build also writes a folder for each agent, with its pictures under `figures/` and its numbers
# under `data/results/`. `pb.read_trajectories` reads the saved games back, and `pb.load_agent` the
# agent.

# %%
for label, games in runs.items() if output else ():
    result, folder = results[label], folders[label]
    settings = {"agent": label, "sigma": result.sigma, "band": band, "q": q, "seed": seed}
    book.save(settings | table.loc[label].to_dict(), f"{folder}/metrics.json")
    book.save(result.similarity.round(4).astype(np.float32), f"{folder}/similarity_matrix.npy")
    book.save(growth[label], f"{folder}/tvs_convergence.json")
    book.save(games, f"{folder}/trajectories.npz")
    facts = {"return": games.returns, "score": games.scores, "length": games.lengths}
    facts |= {"outcome": np.where(games.wins, "win", "loss"), "scored": comparison.chosen[label]}
    book.save(pd.DataFrame(facts).rename_axis("episode"), f"{folder}/episodes.csv")

# %%
for label, part in kept.items() if output else ():
    title = f"{label}: TVS {results[label].score:.1f} over {len(part)} games"
    pictures = {
        "similarity_matrix": plots.similarity(
            results[label], order=by_length[label], label="episodes, shortest first", title=title
        ),
        "occupancy_heatmap": plots.occupancy(part, reach.walls, title=title),
        "trajectory_overlay": plots.overlay(part, reach.walls, title=title),
        "tvs_convergence": plots.convergence({label: growth[label]}, measure="TVS", title=title),
    }
    for name, picture in pictures.items():
        book.save(picture, f"{folders[label]}/{name}.png")

# %% [markdown]
# ## What we found

# %%
if book.at_defaults:
    routes = table["route score at n"]
    assert routes.idxmin() == "Heuristic" and routes.idxmax() == "Wanderer"
    book.say(
        f"- **They do not win the same way.** Over {table['n'].max():.0f} wins, the heuristic has "
        f"a route score of {routes['Heuristic']:.0f}, the learners {routes[learners].min():.0f} "
        f"to {routes[learners].max():.0f}, and the Wanderer {routes['Wanderer']:.0f}.\n"
        f"- **Return does not show it.** Expectimax and the Wanderer earn {planner['return']:,.0f} "
        f"and {wanderer['return']:,.0f}, with route scores of {routes['Expectimax']:.0f} and "
        f"{routes['Wanderer']:.0f}. Coverage and entropy do not show it either.\n"
        f"- **Diversity is not quality.** Random play has a TVS of {results['Random'].score:.1f} "
        f"and wins {table.loc['Random', 'win rate']:.0%} of its games.\n"
        f"- **The TVS counts lengths as well as routes.** Random play keeps {left['Random']:.0%} "
        "of its score with the routes hidden. Chapter 4 asks what each number really measures."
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
# What is the TVS of the pair?
#
# <details><summary>Answer</summary>
#
# It is 2. One is twice as long as the other, so no alignment fits inside the band and their
# similarity is 0. The route score is 1.
#
# </details>
#
# **3.** The heuristic follows fixed rules. Where does its diversity come from? Test your guess.
#
# <details><summary>Answer</summary>
#
# From the ghosts, which move at random and chase it off its path. With `ghosts=0` it plays the same
# game every time, and scores 1. A score describes an agent *in its environment*.
#
# </details>
#
# The cell below checks all three answers.

# %%
kinds = np.array([0] * 9 + [1])
pair = [game, game.repeat(2, axis=0)]
alone = pb.rollout(gym.make("pacbook/Pacman-v0", layout=maze, ghosts=0), heuristic, 32, seed)
answers = {
    "1. nine to one": pb.vendi_score(kinds[:, None] == kinds),
    "2. TVS of the pair": pb.tvs(pair, reach).score,
    "2. route score of the pair": pb.route_score(pair, reach).score,
    "3. the heuristic without ghosts": pb.tvs(alone, reach).score,
}
print("\n".join(f"{question}: {answer:.2f}" for question, answer in answers.items()))
if book.at_defaults:
    assert np.allclose(list(answers.values()), [1.22, 2, 1, 1], atol=0.005)

# %% [markdown]
# # 2. How well does each method play, and did it learn that?
#
# Before we ask how varied an agent's play is, we need agents that play well. We also need to know
# that the skill is their own. A table can seem to win while a hand-written rule makes most of its
# moves, and then anything we measure describes the rule.
#
# Four of our methods learn a table of *action values*. $Q(s, a)$ is the reward to expect from
# taking action $a$ in state $s$ and playing on, where a reward $t$ steps ahead counts for
# $\gamma^t$ of its size. To play, an agent takes the action with the highest value.
#
# | method | how it gets its values |
# | --- | --- |
# | Q-learning (Watkins) | Each step moves $Q(s, a)$ towards $R + \gamma \max_b Q(s', b)$. |
# | SARSA (Rummery and Niranjan) | The same, with its real next action in place of the best. |
# | Value iteration (Bellman) | It counts where each action led, and solves that model by sweeps. |
# | Policy iteration (Howard) | It solves the same kind of model by improving a policy in rounds. |
# | Expectimax | It learns nothing. It looks three steps ahead on the true rules. |
#
# Value iteration and policy iteration are solvers for a known model. They become learners here
# because we first estimate that model from their own games.

# %%
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.agents import LABELS, LEARNERS

# %% tags=["parameters"]
maze: str = "small"  # tiny, small, medium, or the path of a .lay file
ghosts: int = 2  # how many of the maze's ghosts play
episodes: int = 1000  # unseen games on which each agent is measured
training_episodes: int = 30000  # games that each learner trains on
ablation_episodes: int = 3000  # the same, when we compare the keys of the table
seeds: int = 5  # training runs behind each point of a curve
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("02_training", globals())
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)

# %% [markdown]
# ## A warm-up with a known answer
#
# The tiny maze is small enough to list every state and every way on from it. Such a list is a
# *Markov decision process* (MDP), and solving it gives the best return that any player can expect.

# %%
tiny = gym.make("pacbook/Pacman-v0", layout="tiny")
tiny.reset(seed=seed)
exact = pb.agents.ExactGame(tiny)
optimum = exact.optimum.values[0]
print(tiny.unwrapped.maze, f"{exact.mdp.states:,} states; the optimum is {optimum:.2f}", sep="\n")

# %% [markdown]
# Here is Q-learning in a few plain lines. It plays at random, which is allowed: the max in its
# update lets it learn about the best policy while it follows another.

# %%
generator = np.random.default_rng(seed)
q = np.where(exact.mdp.legal, 0.0, -np.inf)
q[-1] = 0  # the last state stands for a finished game
for _ in range(4000):
    tiny.reset()
    state, over = 0, False
    while not over:
        legal = np.flatnonzero(exact.mdp.legal[state])
        action = legal[generator.integers(len(legal))]
        _, reward, terminated, truncated, _ = tiny.step(action)
        after, over = exact.state_of(tiny), terminated or truncated
        q[state, action] += 0.3 * (reward + 0.99 * q[after].max() - q[state, action])
        state = after
print(f"The greedy policy's return is {exact.expected_return(q.argmax(axis=1)):.0f}")

# %% [markdown]
# That is a start. `pb.train` runs the same update in compiled code, so we can afford far more
# games. It also plays greedily more and more often: the share of random moves, $\epsilon$, decays
# as training goes on. What picks a table's row is its *key*. We give each learner the whole state
# (the `raw` key), and compute the return of its policy exactly.


# %%
def on_tiny(method: str, games: int, seed: int) -> dict[str, float]:
    settings = {"encoding": "raw", "discount": 0.99, "epsilon_start": 1.0}
    if method in ("q_learning", "sarsa"):
        settings["step_size"] = 0.1
    agent = pb.train(method, tiny, seed, episodes=games, **settings)
    return {"exact return": exact.expected_return(agent.with_fallback("random"))}


learners = {LABELS[method]: method for method in LEARNERS}
repeats = range(seed, seed + seeds)
approach = pb.sweep(on_tiny, method=learners, games=[100, 1000, 10_000, 200_000], seeds=repeats)
ax = pb.plots.charts.curve(
    approach,
    x="games",
    y="exact return",
    hue="method",
    lines={"the optimum": optimum},
    log_x=True,
    title="On the tiny maze, every learner approaches the optimum",
)
book.figure(ax, "tiny_optimum")

# %%
returns = approach.pivot_table("exact return", "method", "games", sort=False)
book.table(returns, "tiny_optimum", 0)
planned = exact.expected_return(pb.train("expectimax", tiny))
book.say(
    f"The optimum is {optimum:.1f}, and Expectimax gets {planned:.1f} without any training. SARSA "
    "is the slowest learner. It values the policy that it follows, random moves and all, and those "
    "make a ghost hunt look worse than it is until $\\epsilon$ is small."
)
assert approach["exact return"].max() <= optimum + 1e-6
if book.at_defaults:
    assert (returns[200_000] > 0.95 * optimum).all() and returns[10_000].idxmin() == "SARSA"

# %% [markdown]
# ## What should a table be keyed on?
#
# A full-sized maze has far too many states to list. As chapter 1 showed, its observations keep
# being new. In a state that it has never met, or hardly ever, an agent needs a *fallback*. Ours is
# the heuristic of chapter 1.
#
# The other way out is to describe the state more coarsely. Our `compact` key forgets where Pacman
# is. It says three things about each way out of his cell:
#
# - **How safe it is**: how far he could walk that way, wherever the ghosts go. *Deadly* is no step
#   at all, *cornered* one or two, *risky* up to seven, and *safe* eight, or as far as a capsule.
# - Whether it leads to the nearest pellet (**food**), and whether that is the last one.
# - Whether it leads to a scared ghost that he can catch, away from its home (**prey**).
#
# The key does not say which of these are good. That is left to learning. We train every method once
# on every key, by default for a tenth of its full training, and measure it twice: with the
# heuristic as its fallback, and with random moves.


# %%
def fallback_share(runs: pb.Trajectories) -> float:
    return runs.fallback_moves.sum() / runs.lengths.sum()


def with_key(encoding: str, method: str, seed: int) -> dict[str, float]:
    agent = pb.train(method, env, seed, episodes=ablation_episodes, encoding=encoding)
    helped = pb.rollout(env, agent, episodes, seed)
    alone = pb.rollout(env, agent.with_fallback("random"), episodes, seed)
    return {
        "win rate, with the fallback": helped.wins.mean(),
        "win rate, without it": alone.wins.mean(),
        "share of moves, by the fallback": fallback_share(helped),
        "rows": len(agent.knowledge.keys),
    }


keys = pb.sweep(with_key, encoding=[*pb.pacman.MODES, "compact"], method=learners, seeds=[seed])
keys = keys.drop(columns="seed").set_index(["encoding", "method"])
heuristic_wins = pb.rollout(env, pb.train("heuristic", env), episodes, seed).wins.mean()
title = "Only the compact key beats its own fallback"
book.figure(pb.plots.pacman.ablation(keys.iloc[:, :3], heuristic_wins, title=title), "ablation")
book.table(keys, "ablation")

# %%
helped, alone, share, rows = (keys[column] for column in keys)
book.say(
    f"The fallback alone wins {heuristic_wins:.0%}. Keyed on `raw`, the tables seem to win "
    f"{helped['raw'].mean():.0%}, but the fallback makes {share['raw'].mean():.0%} of their moves, "
    f"and without it they win {alone['raw'].mean():.0%}. The compact tables have about "
    f"{rows['compact'].mean():.0f} rows against {rows['raw'].mean():,.0f}, and win "
    f"{alone['compact'].mean():.0%} on their own. From here on we use them."
)
if book.at_defaults:
    assert (helped.drop("compact", level="encoding") < heuristic_wins).all()
    assert (alone["compact"] > heuristic_wins).all() and alone["raw"].max() < 0.01

# %% [markdown]
# ## Watching them learn
#
# The compact key holds a good deal of knowledge about the maze. Is there anything left to learn?
# Each point below is a separate training run, measured with the fallback switched off. Training
# games have odd seeds and all other games even ones, so no agent is tested on a game it has seen.


# %%
def after(method: str, games: int, seed: int) -> dict[str, float]:
    agent = pb.train(method, env, seed, episodes=games).with_fallback("random")
    return {"win rate": pb.rollout(env, agent, max(episodes // 4, 1), seed).wins.mean()}


curves = pb.sweep(after, method=learners, games=[1, 10, 100, 1000, 10_000], seeds=repeats)
ax = pb.plots.charts.curve(
    curves,
    x="games",
    y="win rate",
    hue="method",
    lines={"the heuristic": heuristic_wins},
    log_x=True,
    title="The tables start out losing, and match the heuristic after a thousand games",
)
ax.set_ylim(0, 1)
book.figure(ax, "learning_curves")
learned = curves.pivot_table("win rate", "method", "games", sort=False)
book.table(learned, "learning_curves")
book.save(curves, "learning_curves_by_seed.csv")
if book.at_defaults:
    assert (learned[1] < 0.25).all() and np.allclose(learned[1000], heuristic_wins, atol=0.1)
    assert (learned[10_000] > 0.9).all()

# %% [markdown]
# The bands are 95% intervals over training runs. Now we train each method in full. A compact table
# is small enough to read, so here are the states that Q-learning met most often. Each row is one
# way out of a state.

# %%
methods = [method for method in LABELS if method != "wanderer"]  # chapter 4 introduces that one
training = {method: {"episodes": training_episodes} for method in LEARNERS}
agents = {LABELS[name]: pb.train(name, env, seed, **training.get(name, {})) for name in methods}
lessons = agents["Q-learning"].lessons()
book.table(lessons[lessons["state"] < 5], "lessons", 0)

# %%
danger = lessons["exit"].str.split(",").str[0]
tries = lessons["tries"].groupby(danger).sum()
worth = (lessons["value"] * lessons["tries"]).groupby(danger).sum() / tries
ranking = ", ".join(f"{word} {value:.0f}" for word, value in worth.sort_values().items())
book.say(f"Over the whole table, the mean value of a way out is: {ranking}. Nobody told it that.")
if book.at_defaults:
    assert list(worth.sort_values().index) == ["deadly", "cornered", "risky", "safe"]

# %% [markdown]
# ## Do the two solvers agree?
#
# Value iteration and policy iteration each gather games, count an MDP from them, solve it, and
# gather more with the better policy. On one and the same MDP they must reach the same values. The
# *Bellman residual* says how far off they still are: it is the most that one more step of
# look-ahead would change any value.

# %%
model = agents["Value iteration"].model
solvers = {"Value iteration": pb.mdp.value_iteration, "Policy iteration": pb.mdp.policy_iteration}
with warnings.catch_warnings(action="ignore"):  # we stop them early on purpose
    residuals = pd.DataFrame(
        {"solver": name, "iterations": cap, "residual": solve(model, max_iterations=cap).residual}
        for name, solve in solvers.items()
        for cap in (1, 2, 3, 4, 6, 10, 16, 32, 64, 128, 256)
    ).round(9)
title = "Policy iteration needs a few rounds, and value iteration many cheap sweeps"
book.figure(pb.plots.pacman.convergence(residuals, title=title), "convergence")
book.save(residuals, "convergence.csv")
swept, improved = (solve(model) for solve in solvers.values())
print(f"{swept.iterations} sweeps and {improved.iterations} rounds, on {model}")
assert np.allclose(swept.values, improved.values, atol=1e-5)
if book.at_defaults:
    assert 10 * improved.iterations < swept.iterations

# %% [markdown]
# They do. Where the two agents differ below, it is because each gathered its own games.
#
# ## The league table
#
# Every agent now plays the same unseen games. The black lines and the ± are 95% intervals.

# %%
runs = {name: pb.rollout(env, agent, episodes, seed) for name, agent in agents.items()}
title = "The learners win nearly as often as Expectimax, but score much less"
book.figure(pb.plots.pacman.performance(runs, title=title), "performance")


# %%
def measure(games: pb.Trajectories) -> dict[str, float]:
    low, high = pb.intervals.share_interval(games.wins)
    row = {"wins %": 100 * games.wins.mean(), "from": 100 * low, "to": 100 * high}
    means = {"return": games.returns, "score": games.scores, "length": games.lengths}
    for name, values in means.items():
        row[name] = values.mean()
        row[f"{name} ±"] = pb.intervals.mean_interval(values).high - values.mean()
    return row | {"fallback %": 100 * fallback_share(games)}


league = pd.DataFrame({name: measure(games) for name, games in runs.items()}).T.rename_axis("agent")
book.table(league, "performance", 1)

# %%
tabular, ceiling = league.loc[list(learners)], league.loc["Expectimax"]
book.say(
    f"The learners win {tabular['wins %'].min():.1f}% to {tabular['wins %'].max():.1f}% of their "
    f"games, and the fallback makes at most {tabular['fallback %'].max():.2f}% of their moves. "
    f"Expectimax wins {ceiling['wins %']:.1f}%, and its return is "
    f"{ceiling['return'] - tabular['return'].max():.0f} above the best learner's. It goes for the "
    "capsules and hunts the ghosts, while the compact key shows no way to a capsule."
)
if book.at_defaults:
    assert tabular["wins %"].min() >= 90 and tabular["wins %"].max() >= 95
    assert tabular["fallback %"].max() < 1 and ceiling["wins %"] >= 99
    assert ceiling["return"] > tabular["return"].max() + 200

# %% [markdown]
# ## Inside one game
#
# We can ask an agent what it thinks of each action. This is the moment of Q-learning's first game
# at which the choice mattered most.

# %%
game = pb.agents.replay(env, agents["Q-learning"], seed)
values = pd.DataFrame(game.values, columns=pb.pacman.ACTION_NAMES)
moment = int((values.max(axis=1) - values.min(axis=1)).fillna(0).argmax())
title = "One wrong turn here would cost hundreds of points"
book.figure(pb.plots.pacman.decision(game, moment, title=title), "decision")
print(f"step {moment}:", values.loc[moment].dropna().round().to_dict())
if book.at_defaults:
    assert np.ptp(values.loc[moment].dropna()) > 200

# %% [markdown]
# In JupyterLab, drag the slider through the whole game. Put `agents["Expectimax"]` into the cell
# above to see a planner's values. It is made cautious by counting a loss forty times over.

# %% tags=["nbval-ignore-output"]
pb.plots.pacman.scrub(game, moment)

# %% [markdown]
# ## What we found
#
# - Given the whole state of a tiny game, all four learners approach the exact optimum.
# - On a real maze, tables keyed on an observation do worse than their own fallback. Report the
#   share of fallback moves, or a win rate may belong to the wrong player.
# - With a compact key, the four methods learn to win more than nine games in ten by themselves.
#   The key matters far more than the method.
# - Looking ahead on the true rules is better still, mostly in points.
#
# By win rate the four learners are hard to tell apart. The next chapter asks whether they win in
# the same way.
#
# ## Exercises
#
# **1.** The compact key never mentions a particular cell. Will an agent that was trained here play
# well in the `medium` maze? What about one keyed on `food_bitmask`?
#
# <details><summary>Answer</summary>
#
# The compact agent does, with no more training, as the cell below shows. The other's keys would
# mean something else in another maze, so pacbook refuses to let it play there.
#
# </details>

# %%
medium = gym.make("pacbook/Pacman-v0", layout="medium")
abroad = pb.rollout(medium, agents["Q-learning"], episodes, seed)
print(f"win rate {abroad.wins.mean():.2f}, fallback share {fallback_share(abroad):.3f}")
if book.at_defaults:
    assert abroad.wins.mean() > 0.5

# %% [markdown]
# **2.** Would a compact table reach the optimum on the tiny maze, given enough games?
#
# <details><summary>Answer</summary>
#
# No. It wins every game, but the optimum also eats the ghost, for 200 points. In so small a
# maze the ghost is always near its home, so the key never shows it as prey. A coarse key learns
# quickly, and pays for it with a lower ceiling.
#
# </details>

# %%
coarse = pb.train("q_learning", tiny, seed, episodes=100_000)
events = {
    "compact": exact.expected_events(coarse),
    "optimal": exact.expected_events(exact.optimum.policy),
}
events = pd.DataFrame(events, index=exact.feature_names).T.rename_axis("events in a game")
book.table(events, "tiny_events")
if book.at_defaults:
    assert events["win"].min() > 0.999 and events["ghost eaten"].round().tolist() == [0, 1]

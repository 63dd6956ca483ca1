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
import matplotlib.pyplot as plt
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
tiny_episodes: int = 200000  # the longest training run on the tiny maze
seeds: int = 5  # training runs behind each point of a curve
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("02_training", globals())
ghosts = min(ghosts, len(pb.pacman.Maze.load(maze).ghosts))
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
lengths = sorted({max(tiny_episodes // part, 1) for part in (2000, 200, 20, 1)})
approach = pb.sweep(on_tiny, method=learners, games=lengths, seeds=repeats)
ax = pb.plots.charts.curve(
    approach,
    x="games",
    y="exact return",
    hue="method",
    lines={"the optimum": optimum},
    log_x=True,
)
returns = approach.pivot_table("exact return", "method", "games", sort=False)
optimal = returns.iloc[:, -1] > 0.95 * optimum
finding = optimal, "On the tiny maze, every learner approaches the optimum"
book.figure(ax, "tiny_optimum", "Return on the tiny maze", finding=finding)

# %%
book.table(returns, "tiny_optimum", 0)
planned = exact.expected_return(pb.train("expectimax", tiny))
book.say(f"The optimum is {optimum:.1f}, and Expectimax gets {planned:.1f} without any training.")
book.claim(
    returns[max(tiny_episodes // 20, 1)].idxmin() == "SARSA",
    "SARSA is the slowest learner. It values the policy that it follows, random moves and all, "
    "and those make a ghost hunt look worse than it is until $\\epsilon$ is small.",
)
assert approach["exact return"].max() <= optimum + 1e-6

# %% [markdown]
# ## What should a table be keyed on?
#
# A full-sized maze has far too many states to list, and chapter 1 showed how often its observations
# are new. In a state that it has never met, or hardly ever, an agent needs a *fallback*. Ours is
# the heuristic of chapter 1.
#
# The other way out is to describe the state more coarsely. Our `compact` key forgets where Pacman
# is. It sorts his moves by where they lead: to the nearest pellet (**food**), to a scared ghost
# close by (**prey**), to both, or **elsewhere**, which includes standing still. Of each kind it
# offers the safest move, and tells its *risk*: the chance that two ghosts catch him afterwards,
# however well he flees. So a step into a dead end is safe just while he can still get out in time.
#
# The key works out how to flee. It does not say when to, or what risk a pellet is worth. That is
# left to learning, in which a loss counts three times over. We train every method once on every
# key, and measure it twice: with the heuristic as its fallback, and with random moves.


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
book.table(keys, "ablation")

# %%
helped, alone, share, rows = (keys[column] for column in keys)
figure, panels = plt.subplots(2, figsize=(7.5, 5.5), layout="constrained")
for ax, measure in zip(panels, keys.columns[:2], strict=True):
    wins = keys[measure].rename(lambda name: name.replace("_", " "), level="encoding").reset_index()
    lines = {"the fallback alone": heuristic_wins}
    pb.plots.charts.bars(wins, "encoding", measure, "method", lines=lines, ax=ax).set_ylim(0, 1)
    ax.get_legend().remove()
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
observed = helped.drop("compact", level="encoding")
only_compact = alone["compact"].min() > heuristic_wins > observed.max()
finding = only_compact, "Only the compact key beats its own fallback"
book.figure(figure, "ablation", "Win rate under each key", finding=finding)

# %%
book.say(
    f"The fallback alone wins {heuristic_wins:.0%}. Keyed on `raw`, the tables seem to win "
    f"{helped['raw'].mean():.0%}. The fallback makes {share['raw'].mean():.0%} of their moves, "
    f"and without it they win {alone['raw'].mean():.0%}. The compact tables have about "
    f"{rows['compact'].mean():.0f} rows against {rows['raw'].mean():,.0f}, and win "
    f"{alone['compact'].mean():.0%} on their own. From here on we use them."
)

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
learned = curves.pivot_table("win rate", "method", "games", sort=False)
ax = pb.plots.charts.curve(
    curves,
    x="games",
    y="win rate",
    hue="method",
    lines={"the heuristic": heuristic_wins},
    log_x=True,
)
ax.set_ylim(0, 1.02)
overtake = (learned[1] < 0.25) & (learned[1000] > heuristic_wins)
finding = overtake, "The tables start out losing, and pass the heuristic within a thousand games"
book.figure(ax, "learning_curves", "Win rate as training goes on", finding=finding)
book.table(learned, "learning_curves")
book.save(curves, "learning_curves_by_seed.csv")

# %% [markdown]
# The bands are 95% intervals over training runs. Now we train each method in full. A compact table
# is small enough to read, so here are the states that Q-learning met most often. Each row is one
# of the moves on offer in a state.

# %%
methods = [method for method in LABELS if method != "wanderer"]  # chapter 4 introduces that one
training = {method: {"episodes": training_episodes} for method in LEARNERS}
agents = {LABELS[name]: pb.train(name, env, seed, **training.get(name, {})) for name in methods}
lessons = agents["Q-learning"].lessons()
book.table(lessons[lessons["state"] < 5], "lessons", 0)

# %%
best = lessons.dropna().sort_values("value", kind="stable").groupby("state")["exit"].last()
offers = lessons[lessons["exit"].str.endswith(", food")]
offers = offers[offers["state"].isin(lessons.loc[lessons["exit"] == "safe, elsewhere", "state"])]
taken = (offers["exit"] == offers["state"].map(best)).groupby(offers["exit"]).mean()
book.claim(
    taken.get("safe, food", 0) > 0.5 and taken.get("deadly, food", 1) == 0,
    "Given a safe way elsewhere, it takes a safe step towards food and refuses a deadly one. "
    "Nobody told it that.",
)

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
swept, improved = (solve(model) for solve in solvers.values())
assert np.allclose(swept.values, improved.values, atol=1e-5)
print(f"{swept.iterations} sweeps and {improved.iterations} rounds, on {model}")

# %%
floored = residuals.assign(residual=residuals["residual"].clip(lower=1e-9))
ax = pb.plots.charts.curve(floored, "iterations", "residual", "solver", log_x=True)
ax.set(yscale="log", ylabel="Bellman residual (floored at 1e-9)")
fewer = 10 * improved.iterations < swept.iterations
finding = fewer, "Policy iteration needs a few rounds, and value iteration many cheap sweeps"
book.figure(ax, "convergence", "How the two solvers converge", finding=finding)
book.save(residuals, "convergence.csv")

# %% [markdown]
# They do. Where the two agents differ below, it is because each gathered its own games.
#
# ## The league table
#
# Every agent now plays the same unseen games. The black lines and the ± are 95% intervals.

# %%
runs = {name: pb.rollout(env, agent, episodes, seed) for name, agent in agents.items()}
means = pb.Trajectories.join(runs).summary()
behind = means.loc["Expectimax"] - means.loc[list(learners)]
thrifty = (behind["win rate"] < 0.03) & (behind["return"] > 200)
finding = thrifty, "The learners win as often as Expectimax, or nearly, but score much less"
book.figure(pb.plots.pacman.performance(runs), "performance", "How each plays", finding=finding)


# %%
def measure(games: pb.Trajectories) -> dict[str, float]:
    low, high = pb.intervals.share_interval(games.wins)
    row = {"wins %": 100 * games.wins.mean(), "from": 100 * low, "to": 100 * high}
    averaged = {"return": games.returns, "score": games.scores, "length": games.lengths}
    for name, values in averaged.items():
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
    f"Expectimax wins {ceiling['wins %']:.1f}%."
)
book.claim(
    behind["return"] > 200,
    "Expectimax scores hundreds more. It goes for the capsules and hunts the ghosts, while the "
    "compact key shows no way to a capsule, and only prey that is close by.",
)

# %% [markdown]
# ## Dead ends
#
# The hardest pellets lie at the end of a blind alley, where one ghost at the mouth is fatal. Our
# other coarse key, `safe_steps`, tells how many of the next eight steps are surely safe by each way
# out. That sounds much like a risk. But it cannot see the way back out of a deep alley, and it has
# no way to wait.

# %%
alleys = pb.pacman.Maze.parse("""
%%%%%%%%%%%%%%%%%
%.....%G..%.....%
%.%%%%%.%.%%%%%.%
%...............%
%.%%%.%%.%%.%%%.%
%...%.%..G%.%...%
%%%.%.%.%%%.%.%%%
%...%...P...%...%
%%%%%%%%%%%%%%%%%
""")
maze_of_alleys = gym.make("pacbook/Pacman-v0", layout=alleys)
book.figure(pb.plots.pacman.scene(maze_of_alleys), "alleys", "A maze with deep dead ends")

# %%
rivals = {
    key: pb.train("q_learning", maze_of_alleys, seed, episodes=ablation_episodes, encoding=key)
    for key in ("safe_steps", "compact")
} | {"Expectimax": agents["Expectimax"]}
few = max(episodes // 4, 1)
in_alleys = {name: pb.rollout(maze_of_alleys, rival, few, seed) for name, rival in rivals.items()}
in_alleys = pb.Trajectories.join(in_alleys).summary()
book.table(in_alleys, "dead_ends")
by_steps, by_risk, by_search = in_alleys["win rate"]
book.claim(
    by_steps + 0.1 < by_risk > by_search - 0.03,
    f"With the same learner, the key takes the win rate from {by_steps:.0%} to {by_risk:.0%}, "
    f"where Expectimax has {by_search:.0%}.",
)

# %% [markdown]
# ## Inside one game
#
# We can ask an agent what it thinks of each action. This is the moment of its first game at which
# the choice mattered most. A compact table has a value only for the moves that its key offers.

# %%
game = pb.agents.replay(env, agents["Q-learning"], seed)
values = pd.DataFrame(game.values, columns=pb.pacman.ACTION_NAMES)
stakes = (values.max(axis=1) - values.min(axis=1)).fillna(0)
moment = int(stakes.argmax())
finding = stakes.max() > 200, "To this agent, one wrong move here costs hundreds of points"
book.figure(pb.plots.pacman.decision(game, moment), "decision", f"Step {moment}", finding=finding)
print(f"step {moment}:", values.loc[moment].dropna().round().to_dict())

# %% [markdown]
# In JupyterLab, drag the slider through the whole game. Put `agents["Expectimax"]` into the cell
# above to see a planner's values. It is made cautious by counting a loss forty times over. The
# heuristic and the random player have no values to show.

# %% tags=["nbval-ignore-output"]
pb.plots.pacman.scrub(game, moment)

# %% [markdown]
# ## What we found

# %%
book.claim(optimal, "Given the whole state of a tiny game, all four learners approach the optimum.")
book.claim(
    observed < heuristic_wins,
    "On a real maze, tables keyed on an observation do worse than their own fallback.",
)
book.claim(
    (tabular["wins %"] > 95) & (tabular["fallback %"] < 1),
    "With the compact key, all four methods win over 95% of games by themselves. The key matters "
    "far more than the method.",
)
book.claim(thrifty, "Looking ahead on the true rules adds points, and hardly any wins.")

# %% [markdown]
# Whatever the maze, report the share of fallback moves, or a win rate may belong to the wrong
# player. The next chapter asks whether agents that win as often also win in the same way.
#
# ## Exercises
#
# **1.** The compact key never mentions a particular cell. Will an agent that was trained here play
# well in the `medium` maze? What about one keyed on `food_bitmask`?
#
# <details><summary>Answer</summary>
#
# The compact agent needs no more training; the cell below tries it. The other's keys would
# mean something else in another maze, so pacbook refuses to let it play there.
#
# </details>

# %%
medium = gym.make("pacbook/Pacman-v0", layout="medium")
abroad = pb.rollout(medium, agents["Q-learning"], episodes, seed)
print(f"win rate {abroad.wins.mean():.2f}, fallback share {fallback_share(abroad):.3f}")
book.claim(abroad.wins.mean() > 0.9, "It wins over nine games in ten in a maze that it never saw.")

# %% [markdown]
# **2.** Would a compact table reach the optimum on the tiny maze, given enough games?
#
# <details><summary>Answer</summary>
#
# No. Winning is easy there, but the optimum also eats the ghost, for 200 points. In so small a
# maze the ghost is always near its home, so the key never shows it as prey. A coarse key learns
# quickly, and pays for it with a lower ceiling.
#
# </details>

# %%
coarse = pb.train("q_learning", tiny, seed, episodes=training_episodes)
events = {
    "compact": exact.expected_events(coarse),
    "optimal": exact.expected_events(exact.optimum.policy),
}
events = pd.DataFrame(events, index=exact.feature_names).T.rename_axis("events in a game")
book.table(events, "tiny_events")
book.claim(
    events["win"].min() > 0.99 and events["ghost eaten"].round().tolist() == [0, 1],
    "Both policies win, but only the optimal one makes a habit of eating the ghost.",
)

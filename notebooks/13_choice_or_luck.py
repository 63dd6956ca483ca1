# %% [markdown]
# # 13. Choice or luck?
#
# An agent wins 256 games, by ten different routes. Who found those routes? There are three
# suspects:
#
# - **The agent**, if it throws dice of its own: it would go another way in the very same game.
# - **The world**, whose ghosts or ice push one fixed policy down different paths.
# - **The training seed**, if we pooled several runs, each of which knows one way.
#
# They call for different remedies. Only the first gives an agent a second way to go when we ask
# again. In this chapter we question them one at a time.

# %%
from collections.abc import Callable
from itertools import combinations
from typing import Optional

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
maze: str = "small"  # tiny, small, medium, or the path of a .lay file
ghosts: Optional[int] = None  # None keeps all of the maze's ghosts
conditions: int = 32  # games whose luck is fixed
repeats: int = 8  # times that each of them is played
training_runs: int = 6  # of each method that is trained more than once
training_episodes: Optional[int] = None  # games that a learner trains on; None is its default
seed: int = 7
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("13_choice_or_luck", globals())
plots = pb.plots.diversity

# %% [markdown]
# ## Holding luck still
#
# A **condition** is everything that the world decides: the layout, the start and the dice. If we
# play one condition several times, whatever still differs is the agent's doing. pacbook's ghosts
# have a throw laid aside for each step, so nothing that Pacman does shifts their dice.
#
# Take two repeats of a condition. If the agent picks evenly among $k$ routes, they match one time
# in $k$. So, with $K$ the similarity of their routes,
#
# $$\text{choice} = 1 \,/\, \text{mean}(K^2)$$
#
# over all such pairs. It is the route score that endless repeats of a condition would give, and
# two repeats are enough to estimate it.


# %%
def plain_choice(similarity: np.ndarray, labels: np.ndarray) -> float:
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return 1 / np.mean([similarity[a, b] ** 2 for rows in groups for a, b in combinations(rows, 2)])


# %% [markdown]
# We warm up on a case whose answer we know. The wind blows a walker into one of five valleys, and
# in each valley the walker picks one of three paths. That makes 15 routes, and a choice of 3.

# %%
dice = np.random.default_rng(seed)
days = np.arange(300).repeat(4)
paths = 3 * dice.integers(5, size=300)[days] + dice.integers(3, size=len(days))
walker = pb.diversity.from_similarity(paths[:, None] == paths, conditions=days)
assert np.isclose(plain_choice(walker.similarity, days), walker.choice().score)
print("{:.1f} routes; choice {:.1f} ({:.1f} to {:.1f})".format(walker.score, *walker.choice()))

# %% [markdown]
# Repeats of one condition are not independent evidence, so that interval counts whole conditions.
#
# ## Pacman, taken apart
#
# `pb.rollout(..., repeats=)` plays each condition several times, and `pb.compare` then adds a
# `choice` column. We score all games, won or lost.

# %%
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)
reach = pb.time_to_reach(env)


def trained(method: str, training_seed: int = 0) -> pb.agents.Agent:
    brief = training_episodes is not None and method in pb.agents.LEARNERS
    return pb.train(
        method, env, training_seed, **({"episodes": training_episodes} if brief else {})
    )


def replayed(world: gym.Env, agent: Callable | pb.agents.Agent) -> pb.Trajectories:
    return pb.rollout(world, agent, conditions * repeats, seed, repeats=repeats)


agents = {label: trained(method) for method, label in pb.agents.LABELS.items()}

# %%
book.needs(repeats > 1, "Choice needs two repeats or more.")
runs = {label: replayed(env, agent) for label, agent in agents.items()}
table = pb.compare(runs, reach, scored="all")
lucky = table[(table["choice"] == 1) & (table["route score"] > 1.5)]
most = (len(lucky) > len(table) / 2, "Most agents owe all their routes to the ghosts")
book.figure(plots.choice_and_luck(table), "pacman", "Routes, and choice among them", finding=most)
book.table(table[["win rate", "route score", "choice", "choice low", "choice high"]], "pacman")

# %% [markdown]
# A choice of exactly 1 is no accident. An agent that always takes its best move has no dice to
# throw: give it the same ghosts and it plays the same game. Here are two repeats of one condition,
# for such an agent and for the Wanderer.

# %%
twice = {
    f"{a}, repeat {i + 1}": runs[a].states[i] for a in ("Expectimax", "Wanderer") for i in (0, 1)
}
same = [np.array_equal(*runs[a].states[:2]) for a in ("Expectimax", "Wanderer")]
parts = (same == [True, False], "With the same luck, only the Wanderer goes another way")
book.figure(plots.routes(twice, reach.walls), "repeats", "One condition, twice", finding=parts)

# %% [markdown]
# ## What one stray move does
#
# Before we believe in the Wanderer, we should doubt the measure. Fixing the ghosts' dice does not
# fix their paths: a ghost that is eaten or dodged a moment later is somewhere else from then on. So
# one trivial difference might grow into a whole new route, and count as a choice.
#
# We can measure that. Expectimax plays a game twice, with the same dice. The second time we replace
# a single move with another legal one, and then leave it alone.


# %%
def game(world: gym.Env, condition: int, stray_at: int = -1) -> list[tuple[int, int]]:
    _, info = world.reset(seed=condition)
    best_move, cells, over = agents["Expectimax"].player(world), [world.unwrapped.position], False
    while not over:
        move = best_move()
        if len(cells) == stray_at:
            move = next(other for other in np.flatnonzero(info["action_mask"]) if other != move)
        _, _, won_or_lost, cut_off, info = world.step(move)
        cells, over = [*cells, world.unwrapped.position], won_or_lost or cut_off
    return cells


def strays(world: gym.Env, condition: int) -> dict[float, float]:
    """The similarity to the usual game, after a stray move in each fifth of it."""
    usual, found = game(world, condition), {}
    for fifth in range(5):
        step = 1 + int((fifth + dice.random()) / 5 * (len(usual) - 1))
        pair = pb.route_score([usual, game(world, condition, step)], reach)
        found[(fifth + 0.5) / 5] = pair.similarity[0, 1]
    return found


# %%
book.needs(len(env.unwrapped.game.homes) > 0, "This experiment needs a ghost.")
worlds = {"with ghosts": env, "no ghosts": gym.make("pacbook/Pacman-v0", layout=maze, ghosts=0)}
trials = pd.DataFrame(
    {"world": name, "when the move strays (share of the game)": when, "new route": alike < 0.5}
    for name, world in worlds.items()
    for condition in range(seed, seed + conditions)
    for when, alike in strays(world, condition).items()
)
changed = trials.groupby("world", sort=False)["new route"].mean()
grows = changed["with ghosts"] > max(0.15, 1.5 * changed["no ghosts"])

# %%
ax = pb.plots.charts.curve(trials, trials.columns[1], "new route", "world")
ax.set(ylabel="share of games on a new route", ylim=(0, 1))
finding = (grows, "Among ghosts, one stray move often changes the route")
book.figure(ax, "stray_move", "Routes after one stray move", finding=finding)
book.table(changed.rename("share on a new route"), "stray_move")

# %% [markdown]
# We call a route new when its similarity to the usual game is under a half. So `choice` counts the
# routes that the agent's dice *lead to*, which can be many more than it means to take. In a
# sensitive world, a clumsy agent has choice too.
#
# ## Does the Wanderer really choose?
#
# That suggests the test. Put the Wanderer beside a merely clumsy agent, Expectimax with some of its
# moves made at random. Then take the ghosts away, so that nothing can magnify a slip.

# %%
book.needs(repeats > 1, "Choice needs two repeats or more.")
rivals = {f"{e:.0%} random": agents["Expectimax"].with_epsilon(e) for e in (0.01, 0.03, 0.1)}
rivals["Wanderer"] = agents["Wanderer"]
played = {f"{a}, {w}": replayed(worlds[w], agent) for w in worlds for a, agent in rivals.items()}
test = pb.compare(played, reach, scored="all")
wanders, slips = test.loc["Wanderer, no ghosts"], test.loc["10% random, no ghosts"]
chooses = wanders["choice low"] > 3 * slips["choice high"]

# %%
finding = (chooses, "Without ghosts, clumsiness gives few routes; the Wanderer keeps many")
book.figure(plots.choice_and_luck(test), "wanderer", "Wandering and slipping", finding=finding)
book.table(test[["win rate", "route score", "choice", "choice low", "choice high"]], "wanderer")

# %% [markdown]
# Choice is not a slice of the route score, and can come out above it. The route score is that of
# the games in hand, and cannot exceed their number. Choice is what endless repeats would give.
#
# ## The slippery lake
#
# None of this is about ghosts. On Gymnasium's frozen lake a skater crosses to a goal, between
# holes. We solve the lake exactly, on firm ice and on ice where two moves in three slip sideways.


# %%
def best_moves(lake: gym.Env) -> list[np.ndarray]:
    """The optimal actions in each state, ties included."""
    model, values = lake.unwrapped.P, np.zeros(lake.observation_space.n)
    for _ in range(200):
        q = [
            [sum(p * (r + 0.95 * values[s]) for p, s, r, _ in ends) for ends in actions.values()]
            for actions in model.values()
        ]
        values = np.max(q, axis=1)
    return [np.flatnonzero(row >= row.max() - 1e-9) for row in np.array(q)]


firm, slippery = (gym.make("FrozenLake-v1", is_slippery=slick) for slick in (False, True))
on_firm, on_slippery = best_moves(firm), best_moves(slippery)

# %% [markdown]
# One skater always takes the first of its best moves. The other tosses a coin between them.

# %%
book.needs(repeats > 1, "Choice needs two repeats or more.")
skaters = {
    "fixed policy, firm ice": replayed(firm, lambda state: on_firm[state][0]),
    "fixed policy, slippery ice": replayed(slippery, lambda state: on_slippery[state][0]),
    "coin tosser, firm ice": replayed(firm, lambda state: dice.choice(on_firm[state])),
}
ice = pb.compare(skaters, slippery)
blown, tosser = ice.iloc[1], ice.iloc[2]
opposite = blown["route score"] > 1.5 and blown["choice"] == 1 and tosser["choice low"] > 1.5
finding = (opposite, "Two skaters have several routes, and one of them chooses")
book.figure(plots.choice_and_luck(ice), "lake", "Three skaters", finding=finding)
book.table(ice[["route score", "choice", "choice low", "choice high"]], "lake")

# %% [markdown]
# ## The seed's diversity
#
# A paper trains each method several times. It is tempting to put all those episodes in one heap and
# score that. To see what goes wrong, we let plain Q-learning loose on a firm lake with four holes,
# which leave six equally short ways across.


# %%
def q_learning(lake: gym.Env, training_seed: int) -> Callable[[int], int]:
    """Learn until the goal has been reached 100 times, and return the greedy policy."""
    dice, model = np.random.default_rng(training_seed), lake.unwrapped.P
    q, state, wins = np.zeros((len(model), 4)), 0, 0
    while wins < 100:
        explores = dice.random() < 0.1 or not q[state].any()
        action = dice.integers(4) if explores else q[state].argmax()
        ((_, after, reward, over),) = model[state][action]
        q[state, action] += 0.5 * (reward + 0.95 * q[after].max() - q[state, action])
        state, wins = 0 if over else after, wins + reward
    return lambda state: q[state].argmax()


# %% [markdown]
# `pb.compare` takes a list as the training runs of one method. It scores each run by itself, and
# gives their mean. The score of the heap stands beside it, as `pooled`.

# %%
wide = gym.make(
    "FrozenLake-v1", desc=["SFFFF", "FHFHF", "FFFFF", "FHFHF", "FFFFG"], is_slippery=False
)
learned = [pb.rollout(wide, q_learning(wide, run), 32) for run in range(training_runs)]
book.needs(training_runs > 1, "Pooling needs two training runs or more.")
heap = pb.compare({"Q-learning": learned}, wide)
within, pooled = heap[["route score", "route score pooled"]].iloc[0]
book.table(heap[["training runs", "route score", "route score pooled"]], "pooled")

# %%
holes = wide.unwrapped.desc[::-1].T == b"H"
ways = {f"seed {i}": np.c_[r.states[0] % 5, 4 - r.states[0] // 5] for i, r in enumerate(learned)}
finding = (
    within < 1.01 and pooled > 1.3,
    "Each run knows one way, and the heap seems to know more",
)
book.figure(plots.routes(ways, holes, columns=6), "seeds", "Each run's route", finding=finding)

# %% [markdown]
# ## Is one method more diverse than another?
#
# Seeds matter in a second way. More games of one trained agent narrow its interval, but say nothing
# of the next agent that the same method will train. A claim about *methods* needs an interval and a
# test over training runs. So we train Q-learning and SARSA on Pacman, several times each.

# %%
book.needs(training_runs >= 3 and conditions >= 2, "The test needs three training runs or more.")
methods = {
    pb.agents.LABELS[method]: [
        pb.rollout(env, trained(method, run), 4 * conditions, seed + run)
        for run in range(training_runs)
    ]
    for method in ("q_learning", "sarsa")
}
study = pb.diversity.Comparison(methods, reach, scored="all")
each = study.by_run["route score at n"]
book.figure(plots.scores(study), "methods", "Two methods, with intervals over training runs")
book.table(each.unstack(), "methods", digits=1)

# %%
gap = study.difference("Q-learning", "SARSA")
verdict = "tell the methods apart" if gap.p_value < 0.05 else "cannot tell the methods apart"
book.say(
    f"Single runs score from {each.min():.1f} to {each.max():.1f}. Q-learning's mean less SARSA's "
    f"is {gap.difference:.1f} routes ({gap.low:.1f} to {gap.high:.1f}, p = {gap.p_value:.2f}), so "
    f"{training_runs} runs of each {verdict}."
)

# %% [markdown]
# ## What we found

# %%
book.claim(
    most[0],
    f"**Most of Pacman's diversity is luck.** {len(lucky)} of the {len(table)} agents take "
    f"{lucky['route score'].min():.0f} to {lucky['route score'].max():.0f} routes, and choose none "
    "of them.",
    otherwise=f"{len(lucky)} of the {len(table)} agents have routes that are all luck.",
)
book.claim(
    chooses,
    f"**The Wanderer does choose.** With no ghosts to magnify a slip, its choice is "
    f"{wanders['choice']:.0f}, against {slips['choice']:.1f} with a tenth of all moves random.",
    otherwise="The Wanderer's choice is not clearly more than clumsiness would give.",
)

# %%
book.claim(
    opposite,
    f"**A route score alone cannot say whose it is.** A fixed policy on slippery ice scores "
    f"{blown['route score']:.1f}, and a coin tosser on firm ice {tosser['route score']:.1f}. Their "
    f"choices are {blown['choice']:.1f} and {tosser['choice']:.1f}.",
    otherwise="These games do not separate the skaters.",
)

# %%
book.claim(
    grows,
    f"**Choice includes what the world makes of a slip.** One stray move changes the route in "
    f"{changed['with ghosts']:.0%} of games with ghosts, and {changed['no ghosts']:.0%} without.",
    otherwise="Here ghosts do little to magnify a stray move.",
)

# %%
book.claim(
    within < 1.01 and pooled > 1.3,
    f"**Pooling credits a method with its seeds.** Each run of Q-learning on the lake has "
    f"{within:.1f} route, and their heap {pooled:.1f}.",
    otherwise=f"Runs score {within:.1f} each, and {pooled:.1f} pooled.",
)

# %% [markdown]
# ## Exercises
#
# **1.** In half of all conditions an agent has only one way to go. In the rest it picks evenly
# among four. What is its choice?
#
# <details><summary>Answer</summary>
#
# Two repeats match with a chance of $(1 + 1/4) / 2$, so it is 1.6, and not 2.5. As with any score
# of order 2, sameness weighs more than variety.
#
# </details>
#
# **2.** You play 32 conditions twice each, and no two repeats are alike. Is the choice infinite?
#
# <details><summary>Answer</summary>
#
# No: an agent with 100 routes would usually do the same. All that 32 misses show is that the chance
# of a match is under about 11%, so pacbook gives a lower bound of about 9. Eight repeats make 28
# pairs a condition, and raise that bound faster than more conditions do.
#
# </details>
#
# **3.** A colleague seeds the world and the policy's sampling from one generator, and resets it
# before each repeat. What choice will they find?
#
# <details><summary>Answer</summary>
#
# Exactly 1, for any agent, since its dice are frozen along with the world's. The two must be
# separate streams, as they are in `pb.rollout`.
#
# </details>
#
# The cell below works out the first two.

# %%
days = np.arange(1200) // 4
picks = dice.integers(np.where(days % 2, 4, 1))
mixed = pb.diversity.from_similarity(picks[:, None] == picks, conditions=days)
unlike = pb.diversity.from_similarity(np.eye(64), conditions=np.arange(64) // 2)
print(f"1. {mixed.choice().score:.1f}\n2. at least {unlike.choice().low:.1f}")

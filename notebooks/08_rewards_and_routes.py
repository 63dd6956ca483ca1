# %% [markdown]
# # 8. What do the two questions say about each other?
#
# The first half of this book looked forward, from an agent to the variety of its routes. The second
# looked backward, from routes to a reward. Here we let each serve the other. Can a count of routes
# say how much is still unknown about a reward? Do varied demonstrations teach more? And what do the
# Pacman agents appear to want?

# %%
from functools import cache

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.irl import Demonstration, GridWorld, Tutor, asking

# %% tags=["parameters"]
error: float = 0.05  # the chance that a tutor takes a worse action
runs: int = 30  # random true rewards in each experiment; twice as many on diverse sets
draws: int = 64  # rewards drawn from a posterior, to count its routes
games: int = 30  # games that each Pacman agent shows
scared_steps: int = 8  # how long a capsule lasts; 40 gives five times the states
seed: int = 0  # of the examples; the experiments count on from it
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("08_rewards_and_routes", globals())
world = GridWorld.load("default")
reach = pb.time_to_reach(world)
open_cells = np.flatnonzero(~world.mdp.terminal)
seeds = range(seed, seed + runs)
SHORT = {"iterations": 400, "warmup": 400, "warn": False}  # PolicyWalk, when we run it many times

# %% [markdown]
# ## From rewards to routes
#
# A posterior over five weights is hard to picture, and much of its spread does not matter: doubling
# a reward changes nothing that the agent does. What we care about is behaviour. So we draw rewards
# from the posterior, follow each one's optimal policy from D7, and take the route score of the
# bundle. It counts the behaviours that the evidence still allows.
#
# We leave out the slips, so that routes differ only where rewards disagree. One $\sigma$ serves the
# whole chapter: the one that the rule gives for the prior's routes.


# %%
def cells(routes: list[np.ndarray]) -> list[np.ndarray]:
    return [world.cells(route) for route in routes]


def random_rewards(count: int, seed: object, features: int = 5) -> np.ndarray:
    return pb.irl.Uniform().sample(count, features, seed=seed)


sigma = pb.route_score(cells(asking.likeliest_routes(world, random_rewards(200, 0))), reach).sigma


def allowed_routes(seen: list[Demonstration], rng: np.random.Generator) -> tuple[list, float]:
    """The routes of rewards drawn from the posterior, and their score."""
    rewards = pb.irl.policy_walk(world, seen, seed=rng, **SHORT).draw(draws, rng)
    routes = asking.likeliest_routes(world, rewards, start="D7")
    return routes, pb.route_score(cells(routes), reach, sigma).score


# %% [markdown]
# The evidence arrives as glimpses: three steps of the tutor, from a random cell. Here is the tutor
# of chapter 5. A line is as thick as the share of rewards that use it, and dots mark where they
# stop.


# %%
def glimpses(tutor: Tutor, count: int, rng: np.random.Generator) -> list[Demonstration]:
    return [tutor.demonstrate(start, 3, rng) for start in rng.choice(open_cells, count)]


rng = np.random.default_rng(seed)
seen = glimpses(Tutor(world, [1, -1, -0.2, -0.4, -0.6], error), 16, rng)
figure, panels = pb.plots.style.panels(1, 3, title="Evidence closes routes off", height=3.1)
for count, ax in zip((0, 2, 16), panels, strict=True):
    routes, score = allowed_routes(seen[:count], rng)
    pb.plots.asking.routes(world, routes, title=f"{count} glimpses: score {score:.1f}", ax=ax)
    print(f"{count} glimpses: route score {score:.1f}")
book.figure(figure, "allowed_routes")

# %% [markdown]
# Now for many tutors. Since we know their true rewards, we can also check how many of the drawn
# routes are exactly the true one.


# %%
def narrowing(seed: int) -> list[dict[str, float]]:
    rng = np.random.default_rng(seed)
    true = random_rewards(1, rng)[0]
    seen, rows = glimpses(Tutor(world, true, error), 16, rng), []
    (true_route,) = asking.likeliest_routes(world, true, start="D7")
    for count in (0, 1, 2, 4, 8, 16):
        routes, score = allowed_routes(seen[:count], rng)
        right = np.mean([np.array_equal(route, true_route) for route in routes])
        rows.append({"glimpses": count, "route score": score, "share on the true route": right})
    return rows


narrowed = pb.sweep(narrowing, seeds=seeds)
book.save(narrowed, "narrowing_by_seed.csv")

# %%
title = "The score falls towards one as the posterior settles on the true route"
figure, (left, right) = pb.plots.style.panels(1, 2, title=title)
pb.plots.charts.curve(narrowed, "glimpses", "route score", lines={"one route": 1}, ax=left)
pb.plots.charts.curve(narrowed, "glimpses", "share on the true route", ax=right)
book.figure(figure, "narrowing")
means = narrowed.drop(columns="seed").groupby("glimpses").mean()
book.table(means.T, "narrowing")

# %%
settled = narrowed["route score"] < 1.1
on_route = narrowed.groupby(settled)["share on the true route"].mean()
book.say(
    f"The score needs no knowledge of the truth, so it can tell us when to stop watching. Where it "
    f"was under 1.1, {on_route.get(True, np.nan):.0%} of the drawn routes were exactly the true "
    f"one. Elsewhere {on_route.get(False, np.nan):.0%} were."
)
if book.at_defaults:
    assert means["route score"].is_monotonic_decreasing and means["route score"].iloc[-1] < 1.2
    assert on_route[True] > 0.8 > 0.5 > on_route[False]

# %% [markdown]
# ## From routes to rewards
#
# Now the other way round. With the number of observations fixed, does a set of demonstrations with
# a higher route score pin the reward down better?
#
# Every set has six walks of five steps. Variety can come from two places, so we vary both. The
# walks start in *one cell*, where only slips, ties and mistakes set them apart, or in *any cells*.
# And of 50 such sets from the same tutor, we keep the *least* or the *most* diverse. We judge each
# posterior mean by the value that it loses on unseen maps, as in chapter 7.


# %%
def path_of(walk: Demonstration) -> np.ndarray:
    """The states of a walk, up to the end of its first episode."""
    path = np.append(walk.states[0], walk.next_states)
    return path[: 1 + np.append(world.mdp.terminal[path], True).argmax()]


def extremes(tutor: Tutor, starts: np.ndarray, rng: np.random.Generator) -> dict[str, tuple]:
    """The least and the most diverse of 50 sets of six walks, each with its route score."""
    walks = [tutor.demonstrate(start, 5, rng) for start in starts]
    similarity = pb.route_score(cells([path_of(walk) for walk in walks]), reach, sigma).similarity
    sets = [rng.choice(len(walks), 6, replace=False) for _ in range(50)]
    scores = np.round([pb.vendi_score(similarity[np.ix_(s, s)], q=2) for s in sets], 6)
    picks = {"least diverse": scores.argmin(), "most diverse": scores.argmax()}
    return {name: ([walks[i] for i in sets[k]], scores[k]) for name, k in picks.items()}


# %%
def teaching(seed: int) -> list[dict[str, object]]:
    rng = np.random.default_rng(seed)
    true, unseen = random_rewards(1, rng)[0], [GridWorld.random(8, seed=rng) for _ in range(3)]
    tutor, starts, rows = Tutor(world, true, error), rng.choice(open_cells, 24), []
    for place, used in (("one cell", np.full(24, starts[0])), ("any cells", starts)):
        for pick, (walks, score) in extremes(tutor, used, rng).items():
            estimate = pb.irl.policy_walk(world, walks, seed=rng, **SHORT).mean
            lost = np.mean([pb.irl.value_loss(each, estimate, true) for each in unseen])
            visited = len(np.unique([walk.states for walk in walks]))
            measures = {"route score": score, "cells seen": visited, "value lost": lost}
            rows.append({"starts": place, "set": pick, **measures})
    return rows


taught = pb.sweep(teaching, seeds=range(seed, seed + 2 * runs))
book.save(taught, "teaching_by_seed.csv")

# %%
title = "At the same 30 observations, varied starts help most"
figure, (left, right) = pb.plots.style.panels(1, 2, title=title)
pb.plots.charts.bars(taught, "starts", "route score", "set", ax=left)
pb.plots.charts.bars(taught, "starts", "value lost", "set", ax=right)
left.get_legend().remove()
book.figure(figure, "teaching")
book.table(taught.drop(columns="seed").groupby(["starts", "set"], sort=False).mean(), "teaching")

# %% [markdown]
# Tutors differ far more than sets do, so the fair comparison is within each tutor.

# %%
lost = taught.pivot(index="seed", columns=["starts", "set"], values="value lost")
by_start = lost.T.groupby("starts").mean().T
savings = {
    "any cells, against one cell": by_start["one cell"] - by_start["any cells"],
    **{
        f"most against least diverse, {place}": lost[place, "least diverse"]
        - lost[place, "most diverse"]
        for place in ("one cell", "any cells")
    },
}
saved = pd.DataFrame(
    [(gain.mean(), *pb.intervals.mean_interval(gain)) for gain in savings.values()],
    index=list(savings),
    columns=["value saved", "95% low", "95% high"],
)
book.table(saved, "value_saved", digits=3)
if book.at_defaults:
    assert (saved["value saved"] > 0).all() and saved["95% low"].iloc[0] > 0
    assert (saved["95% low"].iloc[1:] < 0).all()
    assert saved["value saved"].idxmax() == "any cells, against one cell"

# %% [markdown]
# Diversity helps, and its source matters. Varied starts give a large and clear saving. Picking the
# most varied set from the same kind of starts points the same way, but saves less, and these runs
# cannot tell that saving from zero. From one cell, some of the variety is only the tutor's
# mistakes.

# %% [markdown]
# ## What does a Pacman player want?
#
# PolicyWalk knows nothing of grids. It needs an MDP and features. The tiny maze is small enough to
# list every state of the game, and its features are the events of a step: time passing, food, a
# capsule, a ghost eaten, a win and a loss.

# %%
env = gym.make("pacbook/Pacman-v0", layout="tiny", scared_steps=scared_steps)
exact = pb.agents.ExactGame(env, discount=0.95)
pacman = pb.irl.World(exact.mdp, exact.features, exact.feature_names, start=0)
print(env.unwrapped.game.maze, pacman, sep="\n")

# %% [markdown]
# ### First, a check
#
# Before we read anyone's mind, we recover rewards that we know. The first tutor plays optimally for
# the game's own reward. The others have random rewards, so some want to win, some to stall and some
# to die. Each shows 15 stretches of 100 steps, mistakes and all, starting afresh when a game ends.
# We then compute the exact chance of winning for the policy of the posterior mean. Mistakes alone
# cost games, so we compare like with like: both players without them, and both with them.


# %%
def wins(weights: np.ndarray, error: float) -> float:
    return exact.win_probability(Tutor(pacman, weights, error).probabilities)


def recovery(seed: int, true: np.ndarray | None = None, steps: int = 100) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    true = random_rewards(1, rng, features=6)[0] if true is None else true
    tutor = Tutor(pacman, true, error)
    shown = [tutor.demonstrate(steps=steps, seed=rng) for _ in range(1500 // steps)]
    found = pb.irl.policy_walk(pacman, shown, seed=rng, **SHORT).mean
    players = {"demonstrator": true, "recovered": found, "guess": random_rewards(1, rng, 6)[0]}
    row = {name: wins(weights, 0) for name, weights in players.items()}
    return row | {f"{name}, with mistakes": wins(w, error) for name, w in players.items()}


own = recovery(seed, exact.weights)
book.say(
    f"Under the game's own reward, the demonstrator's policy wins {own['demonstrator']:.1%} of "
    f"games and the recovered one {own['recovered']:.1%}. With mistakes at rate {error}, they win "
    f"{own['demonstrator, with mistakes']:.1%} and {own['recovered, with mistakes']:.1%}."
)

# %%
recovered = pb.sweep(recovery, seeds=seeds)
book.save(recovered, "recovery_by_seed.csv")
gaps = pd.DataFrame(
    {
        player + play: (recovered[player + play] - recovered["demonstrator" + play]).abs()
        for player in ("recovered", "guess")
        for play in ("", ", with mistakes")
    }
)
check = {"runs within 0.02": (gaps <= 0.02).sum(), "mean gap": gaps.mean(), "largest": gaps.max()}
book.table(pd.DataFrame(check).rename_axis("win probability of"), "recovery", digits=3)
if book.at_defaults:
    assert (gaps[["recovered", "recovered, with mistakes"]] <= 0.02).all(axis=None)
    assert abs(own["recovered"] - own["demonstrator"]) <= 0.02 < gaps["guess"].mean()

# %% [markdown]
# The guess is a random reward, and shows that the check can fail. (It passes fairly often without
# mistakes, because many rewards agree on never winning.)
#
# ### Then, the agents
#
# Now we watch the heuristic and the four learners of chapter 2. We add the optimal player, and a
# *patient* Q-learner, trained on the very same reward but with $\gamma = 0.99$ where the others use
# 0.93. Our model assumes 0.95 for all. An agent need not be optimal for any reward, so we lower the
# likelihood's confidence.

# %%
agents = [pb.train(name, env, seed=seed) for name in ("heuristic", *pb.agents.LEARNERS)]
players = {agent.label: agent for agent in agents}
players["Patient Q-learning"] = pb.train("q_learning", env, seed=seed, discount=0.99)
players["Optimal"] = exact.optimum.policy
shown = {name: np.concatenate(exact.demonstrations(p, games, seed)) for name, p in players.items()}


@cache  # agents that play the same games need only one posterior
def infer(pairs: tuple[tuple[int, int], ...]) -> pb.irl.Posterior:
    likelihood = pb.irl.Boltzmann(100, lapse=0.06)
    return pb.irl.policy_walk(pacman, pairs, likelihood=likelihood, iterations=8000, seed=seed)


beliefs = {name: infer(tuple(map(tuple, pairs))) for name, pairs in shown.items()}

# %%
title = "Only the players that hunt the ghost appear to value it"
book.figure(pb.plots.asking.tastes(beliefs, title=title), "tastes")
tastes = pd.DataFrame({name: b.mean for name, b in beliefs.items()}, exact.feature_names).T
book.table(tastes, "tastes")

# %% [markdown]
# The four learners share one posterior, because in so small a maze they play the very same games.
#
# A reward deserves trust only as far as it explains the play. So beside what each player does, we
# put the share of its moves that its MAP reward reproduces, and how that reward's own policy fares.

# %%
events = {name: exact.expected_events(player) for name, player in players.items()}
habits = pd.DataFrame(events, exact.feature_names).T[["time", "ghost eaten", "win"]]
habits.columns = ["steps", "ghosts eaten", "wins"]
for name, pairs in shown.items():
    found = beliefs[name].map
    habits.loc[name, "moves explained"] = np.mean(pacman.policy(found)[pairs[:, 0]] == pairs[:, 1])
    habits.loc[name, "wins of the MAP reward"] = wins(found, 0)
book.table(habits, "habits")

# %%
ghost = exact.feature_names.index("ghost eaten")
hunters = [name for name, belief in beliefs.items() if belief.interval()[ghost, 0] > 0]
heuristic = habits.loc["Heuristic"]
book.say(
    f"The game pays {exact.weights[ghost]:.0f} points for a ghost, yet that weight is clearly "
    f"positive for these players only: {', '.join(hunters) or 'none'}. The heuristic wins "
    f"{heuristic['wins']:.0%} of its games. Its MAP reward explains "
    f"{heuristic['moves explained']:.0%} of its moves, and the rest are put down to lapses."
)
if book.at_defaults:
    assert all(beliefs[agent.label] is beliefs["Q-learning"] for agent in agents[1:])
    assert hunters == ["Patient Q-learning", "Optimal"]
    assert hunters == list(habits.index[habits["ghosts eaten"] > 0])
    assert all(belief.converged for belief in beliefs.values())
    assert all(b.interval()[-1, 0] < 0 < b.interval()[-1, 1] for b in beliefs.values())
    assert habits["moves explained"].idxmin() == "Heuristic"

# %% [markdown]
# ## What we found
#
# - The route score of a posterior counts the behaviours that are still possible. It falls towards
#   one as evidence arrives, and needs no knowledge of the true reward.
# - At an equal number of observations, demonstrations with varied starts teach much more. Merely
#   picking the most diverse set adds less, if anything.
# - On Pacman, the recovered reward wins as often as the known one that produced the play.
# - Inverse RL tells us what behaviour *looks like* it wants, which is not what it was paid for. Two
#   Q-learners with one reward seem to have different tastes, because our model gives both the same
#   patience.
# - The heuristic fits worst. It is not optimal for any reward that we found, and the model has no
#   other word for that than "lapse".
# - Much stays unknown. The games do not even settle that any of these players minds losing.
#
# ## Exercises
#
# **1.** Why did we leave out the slips when we counted routes? Score 64 real walks of one flawless
# tutor.
#
# <details><summary>Answer</summary>
#
# One reward then scores well above one, although nothing about it is unknown. The score would mix
# our doubt with the world's noise, and never settle at one.
#
# </details>

# %%
flawless = Tutor(world, [1, -1, -0.2, -0.4, -0.6], error=0)
walks = [path_of(flawless.demonstrate("D7", 20, seed=number)) for number in range(64)]
slippery = pb.route_score(cells(walks), reach, sigma).score
print(f"route score of one reward, with slips: {slippery:.1f}")
assert slippery > 1.2

# %% [markdown]
# **2.** Does the route score of a set of walks predict its worth better than simply counting the
# cells that it visits?
#
# <details><summary>Answer</summary>
#
# Rank each tutor's four sets by each measure, and correlate the ranks with those of the value lost.
# The two do about equally well. Inference sees only state-action pairs and not their order, so
# diverse routes help by covering more states.
#
# </details>

# %%
ranks = taught.round(6).groupby("seed")[["route score", "cells seen", "value lost"]].rank()
correlations = ranks.corr()["value lost"].drop("value lost")
book.table(correlations.rename("rank correlation with value lost"), "predictors")
if book.at_defaults:
    assert (correlations < 0).all() and np.ptp(correlations) < 0.1

# %% [markdown]
# **3.** Repeat the Pacman check with the same 1,500 actions, cut into stretches of 10 steps. Take
# tutors that enjoy passing time. What goes wrong?
#
# <details><summary>Answer</summary>
#
# Such a tutor spins the game out, and whether it wins is decided late. Ten steps never get that
# far, so rewards with different endings explain them equally well. A demonstration can only settle
# what it reaches.
#
# </details>

# %%
idlers, misses = random_rewards(5, seed, features=6), {}
idlers[:, exact.feature_names.index("time")] = 0.8
for steps in (10, 100):
    trials = pd.DataFrame([recovery(seed, idler, steps) for idler in idlers])
    misses[steps] = (trials["recovered"] - trials["demonstrator"]).abs().mean()
    print(f"stretches of {steps}: the win probability is off by {misses[steps]:.2f} on average")
if book.at_defaults:
    assert misses[10] > misses[100] + 0.05

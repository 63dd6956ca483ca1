# %% [markdown]
# # 8. What do the two questions say about each other?
#
# The first half of this book looked forward, from an agent to the variety of its routes. The second
# looked backward, from routes to a reward. Here we let each serve the other. Can a count of routes
# say how much is still unknown about a reward? Do varied demonstrations teach more? And what do the
# Pacman agents appear to want?

# %%
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.irl import Demonstration, GridWorld, Tutor, asking

# %% tags=["parameters"]
error: float = 0.05  # the chance that a tutor takes a worse action
runs: int = 10  # random true rewards in each experiment; four times as many on diverse sets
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
# The library's default model, in short runs for where we need many.
policy_walk = partial(pb.irl.policy_walk, chains=2, warmup=160, iterations=64, warn=False)

# %% [markdown]
# ## From rewards to routes
#
# A posterior over five weights is hard to picture, and much of its spread does not matter: doubling
# a reward changes nothing that the agent does. What we care about is behaviour. So we draw rewards
# from the posterior, follow each one's optimal policy from D7, and take the route score of the
# bundle. It counts the behaviours that the evidence still allows.
#
# We leave out the slips. They are the world's luck, and would count as routes even if we knew the
# reward. And on so small a map a detour of one cell matters, so we set the score's resolution
# $\sigma$ to half a move.


# %%
def route_score(routes: list[np.ndarray], sigma: float | None = 0.5) -> pb.diversity.RouteScore:
    return pb.route_score([world.cells(route) for route in routes], reach, sigma)


def random_reward(rng: np.random.Generator, features: int = 5) -> np.ndarray:
    return rng.uniform(-1, 1, features)


def allowed_routes(seen: list[Demonstration], rng: np.random.Generator) -> tuple[list, float]:
    """The routes of rewards drawn from the posterior, and their score."""
    rewards = policy_walk(world, seen, seed=rng).draw(draws, rng)
    routes = asking.likeliest_routes(world, rewards, start="D7")
    return routes, route_score(routes).score


# %% [markdown]
# The evidence arrives as glimpses: three steps of the tutor, from a random cell. Here is the tutor
# of chapter 5. A line is as thick as the share of rewards that use it, and dots mark where they
# stop.


# %%
def glimpses(tutor: Tutor, count: int, rng: np.random.Generator) -> list[Demonstration]:
    return [tutor.demonstrate(start, 3, rng) for start in rng.choice(open_cells, count)]


rng = np.random.default_rng(seed)
seen = glimpses(Tutor(world, [1, -1, -0.2, -0.4, -0.6], error), 16, rng)
bundles = {count: allowed_routes(seen[:count], rng) for count in (0, 4, 16)}
figure, panels = pb.plots.style.panels(1, 3, height=3.1)
for (count, (routes, score)), ax in zip(bundles.items(), panels, strict=True):
    pb.plots.asking.routes(world, routes, ax=ax).set_title(f"{count} glimpses: score {score:.1f}")
scores = [score for _, score in bundles.values()]
finding = scores[-1] < scores[0] / 2, "Evidence closes routes off"
book.figure(figure, "allowed_routes", "The routes that the posterior allows", finding=finding)
book.say(f"The route scores are {', '.join(f'{score:.1f}' for score in scores)}.")

# %% [markdown]
# Now for many tutors. Since we know their true rewards, we can also check how many of the drawn
# routes are exactly the true one.


# %%
def narrowing(seed: int) -> list[dict[str, float]]:
    rng = np.random.default_rng(seed)
    true = random_reward(rng)
    seen, rows = glimpses(Tutor(world, true, error), 16, rng), []
    (true_route,) = asking.likeliest_routes(world, true, start="D7")
    for count in (0, 1, 4, 16):
        routes, score = allowed_routes(seen[:count], rng)
        right = np.mean([np.array_equal(route, true_route) for route in routes])
        rows.append({"glimpses": count, "route score": score, "share on the true route": right})
    return rows


narrowed = pb.sweep(narrowing, seeds=seeds)
book.save(narrowed, "narrowing_by_seed.csv")

# %%
means = narrowed.drop(columns="seed").groupby("glimpses").mean()
settles = [means["route score"].is_monotonic_decreasing, means["route score"].iloc[-1] < 1.5]
figure, (left, right) = pb.plots.style.panels(1, 2)
pb.plots.charts.curve(narrowed, "glimpses", "route score", lines={"one route": 1}, ax=left)
pb.plots.charts.curve(narrowed, "glimpses", "share on the true route", ax=right)
finding = settles, "The score falls towards one as the posterior settles on the true route"
book.figure(figure, "narrowing", "The posterior's routes as evidence arrives", finding=finding)
book.table(means.T, "narrowing")

# %%
settled, right = narrowed["route score"] < 1.2, narrowed["share on the true route"]
book.claim(
    right[settled].mean() > max(0.7, 1.5 * right[~settled].mean()),
    "The score needs no knowledge of the truth, so it can tell us when to stop watching. Where it "
    f"was under 1.2, {right[settled].mean():.0%} of the drawn routes were exactly the true one. "
    f"Elsewhere {right[~settled].mean():.0%} were.",
    otherwise="These runs do not show that a score near one means the true route.",
)

# %% [markdown]
# ## From routes to rewards
#
# Now the other way round. With the number of observations fixed, does a set of demonstrations with
# a higher route score pin the reward down better?
#
# Every set has six walks of five steps. Variety can come from two places, so we vary both. The
# walks start in *one cell*, where only luck and mistakes set them apart, or in *any cells*. Neither
# is the tutor's doing: it has one policy, and we or the slips decide where it gets to show it. And
# of 50 such sets from the same tutor, we keep the *least* or the *most* diverse. (Here $\sigma$ is
# the map's default, since at half a move any six starts would score about six.) We judge each
# posterior mean by the value that it loses on unseen maps, as in chapter 7.


# %%
def path_of(walk: Demonstration) -> np.ndarray:
    """The states of a walk, up to the end of its first episode."""
    path = np.append(walk.states[0], walk.next_states)
    return path[: 1 + np.append(world.mdp.terminal[path], True).argmax()]


def extremes(tutor: Tutor, starts: np.ndarray, rng: np.random.Generator) -> dict[str, tuple]:
    """The least and the most diverse of 50 sets of six walks, each with its route score."""
    walks = [tutor.demonstrate(start, 5, rng) for start in starts]
    similarity = route_score([path_of(walk) for walk in walks], sigma=None).similarity
    sets = [rng.choice(len(walks), 6, replace=False) for _ in range(50)]
    scores = np.round([pb.vendi_score(similarity[np.ix_(s, s)], q=2) for s in sets], 6)
    picks = {"least diverse": scores.argmin(), "most diverse": scores.argmax()}
    return {name: ([walks[i] for i in sets[k]], scores[k]) for name, k in picks.items()}


# %%
def teaching(seed: int) -> list[dict[str, object]]:
    rng = np.random.default_rng(seed)
    true, unseen = random_reward(rng), [GridWorld.random(8, seed=rng) for _ in range(3)]
    tutor, starts, rows = Tutor(world, true, error), rng.choice(open_cells, 24), []
    for place, used in (("one cell", np.full(24, starts[0])), ("any cells", starts)):
        for pick, (walks, score) in extremes(tutor, used, rng).items():
            estimate = policy_walk(world, walks, seed=rng).mean
            lost = np.mean([pb.irl.value_loss(each, estimate, true) for each in unseen])
            visited = len(np.unique([walk.states for walk in walks]))
            measures = {"route score": score, "cells seen": visited, "value lost": lost}
            rows.append({"starts": place, "set": pick, **measures})
    return rows


taught = pb.sweep(teaching, seeds=range(seed, seed + 4 * runs))
book.save(taught, "teaching_by_seed.csv")

# %%
book.table(taught.drop(columns="seed").groupby(["starts", "set"], sort=False).mean(), "teaching")

# %% [markdown]
# Tutors differ too, so the fair comparison is within each tutor.

# %%
lost = taught.pivot(index="seed", columns=["starts", "set"], values="value lost")
savings = {"any cells, against one cell": (lost["one cell"] - lost["any cells"]).mean(axis=1)}
for place in ("one cell", "any cells"):
    gain = lost[place, "least diverse"] - lost[place, "most diverse"]
    savings[f"most against least diverse, {place}"] = gain
saved = {name: [gain.mean(), *pb.intervals.mean_interval(gain)] for name, gain in savings.items()}
saved = pd.DataFrame(saved, ["value saved", "95% low", "95% high"]).T
saved["tutors helped"] = [(gain > 0).mean() for gain in savings.values()]
book.table(saved, "value_saved", digits=3)

# %%
helped = savings["any cells, against one cell"] > 0
starts_help = saved["95% low"].iloc[0] > 0
figure, (left, right) = pb.plots.style.panels(1, 2)
pb.plots.charts.bars(taught, "starts", "route score", "set", ax=left).get_legend().remove()
pb.plots.charts.bars(taught, "starts", "value lost", "set", ax=right)
finding = starts_help, "At the same 30 observations, varied starts teach more"
book.figure(figure, "teaching", "Four kinds of set, at 30 observations each", finding=finding)

# %% [markdown]
# ## What does a Pacman player want?
#
# Inverse RL knows nothing of grids. It needs an MDP and features. The tiny maze is small enough to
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


def recovery(seed: int, true: np.ndarray | None = None) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    true = random_reward(rng, features=6) if true is None else true
    tutor = Tutor(pacman, true, error)
    shown = [tutor.demonstrate(steps=100, seed=rng) for _ in range(15)]
    found = policy_walk(pacman, shown, chains=1, seed=rng).mean
    players = {"demonstrator": true, "recovered": found, "guess": random_reward(rng, features=6)}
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
gaps = pd.DataFrame()
for player, play in product(("recovered", "guess"), ("", ", with mistakes")):
    gaps[player + play] = (recovered[player + play] - recovered["demonstrator" + play]).abs()
check = {"runs within 0.02": (gaps <= 0.02).sum(), "mean gap": gaps.mean(), "largest": gaps.max()}
book.table(pd.DataFrame(check).rename_axis("win probability of"), "recovery", digits=3)

# %% [markdown]
# The guess is a random reward, there to show that the check can fail. It can also pass by chance,
# because many rewards agree on never winning.
#
# ### Then, the agents
#
# Now we watch the heuristic and the four learners of chapter 2. We add the optimal player, and a
# *patient* Q-learner, trained on the very same reward but with $\gamma = 0.99$ where the others use
# 0.93. Our model assumes 0.95 for all. An agent need not be optimal for any reward, so the
# posterior learns how well each one plans, and checks whether that account fits its choices.

# %%
agents = [pb.train(name, env, seed=seed) for name in ("heuristic", *pb.agents.LEARNERS)]
players = {agent.label: agent for agent in agents}
players["Patient Q-learning"] = pb.train("q_learning", env, seed=seed, discount=0.99)
players["Optimal"] = exact.optimum.policy
shown = {name: np.concatenate(exact.demonstrations(p, games, seed)) for name, p in players.items()}
alike = {}  # agents that play the very same games need only one posterior
for name, pairs in shown.items():
    alike.setdefault(pairs.tobytes(), []).append(name)
book.say("They play like this: " + "; ".join(" = ".join(names) for names in alike.values()) + ".")

# %%
distinct = [names[0] for names in alike.values()]
longer = {"warmup": 320, "iterations": 704, "seed": seed}
beliefs = {name: policy_walk(pacman, shown[name], **longer) for name in distinct}
events = pd.DataFrame({name: exact.expected_events(players[name]) for name in distinct})
events = events.set_axis(exact.feature_names).T
ghost = exact.feature_names.index("ghost eaten")
keen = [name for name, belief in beliefs.items() if belief.interval()[ghost, 0] > 0]
hunters = list(events.index[events["ghost eaten"] > 0.01])
book.figure(
    pb.plots.asking.tastes(beliefs),
    "tastes",
    "What each player appears to value",
    finding=(keen == hunters != [], "Only the players that hunt the ghost appear to value it"),
)
tastes = pd.DataFrame({name: b.mean for name, b in beliefs.items()}, exact.feature_names).T
book.table(tastes, "tastes")

# %% [markdown]
# A reward deserves trust only as far as it explains the play. So beside what each player does, we
# put the share of its moves that its MAP reward reproduces, and how that reward's own policy fares.
# `fits` is stricter. The model expects close calls to go either way, so a player that always
# settles them alike can fail it with every move explained.

# %%
habits = events[["time", "ghost eaten", "win"]].set_axis(["steps", "ghosts eaten", "wins"], axis=1)
for name, belief in beliefs.items():
    states, actions = shown[name].T
    habits.loc[name, "moves explained"] = np.mean(pacman.policy(belief.map)[states] == actions)
    habits.loc[name, "wins of the MAP reward"] = wins(belief.map, 0)
fitting = {name for name, belief in beliefs.items() if belief.fits}
book.table(habits.assign(fits=habits.index.isin(fitting)), "habits")
book.say(
    f"The game pays {exact.weights[ghost]:.0f} points for a ghost. That weight is clearly positive "
    f"for: {', '.join(keen) or 'nobody'}."
)

# %% [markdown]
# ## What we found

# %%
book.claim(
    settles,
    "The route score of a posterior counts the behaviours that are still possible. It falls "
    "towards one as evidence arrives, and needs no knowledge of the true reward.",
)
book.claim(
    starts_help,
    "At an equal number of observations, demonstrations with varied starts teach more on average. "
    f"They helped with {helped.sum()} of {len(helped)} tutors, so they are no guarantee.",
)
book.claim(
    (gaps["recovered"] <= 0.02).mean() >= 0.75,
    "On Pacman, the recovered reward wins as often as the known one that produced the play: to "
    f"within 0.02 for {(gaps['recovered'] <= 0.02).sum()} of {runs} random rewards.",
)
book.claim(
    "Patient Q-learning" in keen and "Q-learning" not in keen,
    "Inverse RL tells us what behaviour *looks like* it wants, which is not what it was paid for. "
    "Two Q-learners with one reward seem to have different tastes, because our model gives both "
    "the same patience.",
)
book.claim(
    "Heuristic" in beliefs.keys() - fitting and "Q-learning" in fitting,
    "The check of fit says when such a reading is not to be trusted. It accepts the plain "
    "learners, and refuses the heuristic, whose steady habits no reward and no lapses explain.",
)

# %% [markdown]
# ## Exercises
#
# **1.** Why did we leave out the slips when we counted routes? Score 64 real walks of one flawless
# tutor.
#
# <details><summary>Answer</summary>
#
# One reward then scores above one, although nothing about it is unknown and the tutor chooses
# nothing: the routes are the world's luck. The score would mix our doubt with that luck, and never
# settle at one. Chapter 13 measures choice and luck apart.
#
# </details>

# %%
flawless = Tutor(world, [1, -1, -0.2, -0.4, -0.6], error=0)
walks = [path_of(flawless.demonstrate("D7", 20, seed=number)) for number in range(64)]
slippery = route_score(walks).score
book.say(f"With slips, the route score of one reward is {slippery:.1f}.")

# %% [markdown]
# **2.** Does the route score of a set of walks predict its worth better than simply counting the
# cells that it visits?
#
# <details><summary>Answer</summary>
#
# Rank each tutor's four sets by each measure, and correlate the ranks with those of the value lost.
# There is no reason for the score to do better. Inference sees only state-action pairs and not
# their order, so diverse routes can help only by covering more states.
#
# </details>

# %%
ranks = taught.round(6).groupby("seed")[["route score", "cells seen", "value lost"]].rank()
correlations = ranks.corr()["value lost"].drop("value lost")
book.table(correlations.rename("rank correlation with value lost"), "predictors")

# %% [markdown]
# **3.** Could any number of games tell us whether a player is paid for winning?
#
# <details><summary>Answer</summary>
#
# Not by itself. Pay $1 - \gamma$ for every step, and $\gamma$ more at the end of the game, won or
# lost. Every way of playing then gains exactly 1, so no choice changes. Only the *difference*
# between a win and a loss can be learned, and the posterior lists this among its `open_directions`.
#
# </details>

# %%
gamma = pacman.mdp.discount
shift = dict.fromkeys(exact.feature_names, 0) | {"time": 1 - gamma, "win": gamma, "loss": gamma}
assert np.allclose(pacman.q_values(shift)[pacman.start].max(), 1)
book.table(beliefs[distinct[-1]].open_directions, "open_directions")

# %% [markdown]
# # 7. Which demonstration should we ask for?
#
# So far we have only watched. The tutor went where it liked, and many of its steps told us nothing
# new. Now we may choose the map, choose the starting cell, and ask again. How much does that save?
#
# We try five ideas on the tutor of chapter 5, and then race them on random tutors. The cost of an
# idea is the number of the tutor's actions that we must observe. Posteriors are the library's
# default from here on: the weights are continuous and scaled so that the largest is 1 or −1, and
# how good the tutor is gets learned along with them (chapter 12).

# %%
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.irl import GridWorld, Tutor, asking

# %% tags=["parameters"]
error: float = 0.05  # the chance that the tutor takes a worse action
confidence: float = 0.95  # the least chance that stated preferences are all right
lottery_runs: int = 150  # random true rewards that test the lottery maps
runs: int = 12  # random true rewards in the race
seed: int = 0  # of the examples; the experiments count on from it
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("07_asking_the_tutor", globals())
world = GridWorld.load("default")
truth = np.array([1, -1, -0.2, -0.4, -0.6])
tutor = Tutor(world, truth, error)
watched = tutor.demonstrate("D7", steps=20, seed=seed)

# %% [markdown]
# ## Choices are inequalities
#
# Fix a policy, and let $\mu(s, a)$ be the discounted sum of the features that we meet if we take
# action $a$ in state $s$ and follow the policy afterwards. Then $Q(s, a) = w \cdot \mu(s, a)$. A
# tutor that chooses $a$ over $b$ has told us something linear about its weights:
#
# $$w \cdot \big(\mu(s, a) - \mu(s, b)\big) \ge m - \xi, \qquad \xi \ge 0.$$
#
# The margin $m$ rules out the zero reward, under which all actions tie. The slack $\xi$ excuses a
# mistake. Finding the weights that need the least total slack is a linear program, an idea due to
# Ng and Russell (2000). We know the tutor's policy only where we saw it, so `linear_program` fills
# in the rest from a rough guess, and then from its own answers, round after round. It keeps each
# earlier policy as one more rival that the tutor must beat.

# %%
fit = asking.linear_program(world, watched)
fit

# %% [markdown]
# That is one reward, with no word on how many others fit as well. Better questions would leave
# fewer.
#
# ## One demonstration, on a map of our own
#
# Suppose that the tutor will walk just once, but we draw the map. We make a road of forks. Each
# offers two corridors of equal length, paved with one feature each, so the choice compares two
# weights and nothing else. Other forks offer a block of one feature or a bare way round it, and
# reveal a sign. The road is one-way: otherwise the tutor would stop for good on a cell that it
# liked.

# %%
book.needs(error <= 0.4, "Corridors and lotteries need a tutor that errs at most 40% of the time.")
guarantee = {"confidence": confidence, "error": error}
walk = asking.ask_corridors(tutor, seed=seed, **guarantee)
title = f"One walk of {len(walk.demonstration)} steps puts every pair of features to the test"
book.figure(pb.plots.asking.corridor_walk(walk.demonstration), "corridors", title)
walk.preferences

# %% [markdown]
# Each pair meets as often as the tutor's error rate calls for, and we state a preference only if
# the tutor chose alike every time. A mistake then costs us a statement, but seldom makes a false
# one. The statements say "at least as good", because a tutor that does not care must pick a side.
#
# ## Lotteries
#
# If we may ask many times, one step is enough. We put the tutor between two terminal cells. A move
# may slip, so each action is a lottery over what the cells hold.

# %%
maps = {
    "sign: mud or nothing?": asking.lottery_map("mud"),
    "open: treasure or water?": asking.lottery_map("treasure", "water"),
    "forced: mud or bomb?": asking.lottery_map("mud", "bomb", forced=True),
}
book.figure(pb.plots.asking.lotteries(maps), "lotteries", "Three one-step questions")

# %% [markdown]
# The first map gives a feature's sign. The second orders two features, if the tutor likes at least
# one. If it dislikes both, it can stall there by walking into the edge, so the third map leaves it
# no way out.
#
# One answer may be a mistake, and a tie shows only as answers that keep changing. So we repeat each
# map until one verdict (better, equal or worse) is far likelier than both others. This is Wald's
# sequential test, with odds that make the *whole* ranking right with the stated `confidence`.
# (That is a probability, and not the likelihood's $c$.)

# %%
ranking = asking.ask_lotteries(tutor, seed=seed, **guarantee)
book.table(ranking.table(), "lottery_answers")
ranking

# %% [markdown]
# The same answers estimate the slip, from where the moves led, and the tutor's error rate, from the
# actions that went against a verdict.
#
# Is the confidence earned? We draw true rewards from chapter 5's lattice, so that zeros and ties
# occur. A run is right if it finds every sign, every tie, and the order of all the weights.


# %%
def random_reward(rng: np.random.Generator) -> np.ndarray:
    return pb.irl.Uniform().sample(1, features=5, step=0.1, seed=rng)[0]


def order(weights: np.ndarray) -> np.ndarray:
    """How every two of the weights, and zero, compare."""
    return np.sign(np.subtract.outer(*[np.append(weights, 0)] * 2))


def lottery_trial(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    true = random_reward(rng)
    found = asking.ask_lotteries(Tutor(world, true, error), seed=rng, **guarantee)
    return {
        "right": np.array_equal(order(found.levels), order(true)),
        "has a tie or a zero": len({*true, 0}) < 6,
        "actions": found.observations,
        "slip": found.slip.value,
        "tutor error": found.error.value,
    }


# %%
trials = pb.sweep(lottery_trial, seeds=range(seed, seed + lottery_runs))
book.save(trials, "lottery_trials.csv")
mean, (low, high) = trials.mean(), pb.intervals.share_interval(trials["right"])
book.say(
    f"The ranking was wholly right in {trials['right'].sum()} of {lottery_runs} runs (95% interval "
    f"{low:.1%} to {high:.1%}), and {mean['has a tie or a zero']:.0%} of the rewards had a tie or "
    f"a zero. A run took {mean['actions']:.0f} actions on average. The estimates average "
    f"{mean['slip']:.3f} for the slip (truly {world.slip}) and {mean['tutor error']:.3f} for the "
    f"error rate (truly {error})."
)

# %% [markdown]
# ## A demonstration from every cell
#
# The thorough way is to ask for one action in every cell, several times over. A majority vote
# removes most mistakes, and leaves the tutor's whole policy. Then we search for the reward whose
# optimal policy differs from it in the fewest cells.

# %%
answers = asking.ask_every_cell(tutor, world, repeats=5, seed=seed)
rows = {}
for repeats in (1, 3, 5):
    voted = asking.majority_policy(world, answers[: repeats * len(answers) // 5])
    nearest = asking.nearest_reward(world, voted, seed=seed)
    rows[repeats] = [*pb.irl.policy_loss(world, [truth, nearest], voted), *nearest]

columns = ["wrong votes", "cells that differ from the vote", *world.feature_names]
votes = pd.DataFrame(rows.values(), pd.Index(rows, name="repeats"), columns)
book.table(votes, "votes", digits=1)

# %%
differ = np.sum((world.policy(nearest) != tutor.policy)[voted.states])
book.figure(
    pb.plots.irl.policy(world, nearest, against=truth),
    "every_cell",
    "The nearest reward's policy (orange differs from the true one)",
    finding=(differ == 0, "The nearest reward acts like the true one in every cell"),
)
book.claim(
    differ == 0 and not np.allclose(nearest, truth, atol=0.05),
    "The policies agree. Yet the weights differ from the true $(1, -1, -0.2, -0.4, -0.6)$, and by "
    "more than their scale. Even a whole policy leaves room.",
)

# %% [markdown]
# ## Constraints as a prior
#
# Each method so far ends in linear constraints. Inference can take them as its prior: it then
# weighs only the rewards that obey them. Here are the same 20 watched steps under each prior. (The
# linear program gets a second demonstration, so that no evidence counts twice.)

# %%
second = tutor.demonstrate("H4", steps=20, seed=seed + 1)
constraints = {
    "linear program": asking.linear_program(world, second).preferences,
    "corridors": walk.preferences,
    "lotteries": ranking.preferences,
    "every cell": asking.linear_program(world, answers).preferences,
}

# %%
anything = pb.irl.Uniform().sample(50_000, features=5, step=0.1, seed=seed)
brief = partial(pb.irl.policy_walk, world, iterations=500, warmup=400, seed=seed, warn=False)
posterior = pb.irl.infer(world, watched, seed=seed, warn=False)
beliefs = {name: brief(watched, prior=c.restrict()) for name, c in constraints.items()}

# %%
spreads = {"none": posterior.std} | {name: belief.std for name, belief in beliefs.items()}
spreads = pd.DataFrame(spreads, world.feature_names).T.add_prefix("std of ")
left = pd.Series({"none": 1} | {name: c.allows(anything).mean() for name, c in constraints.items()})
book.table(
    pd.concat([100 * left.rename("% of rewards left"), spreads], axis=1), "restricted_priors"
)
book.claim(
    spreads["std of water"].iloc[2:] < 0.8 * spreads["std of water"]["none"],
    "The designed questions tell us about the water, which the watched tutor never met.",
)

# %% [markdown]
# The linear program loosens a constraint wherever it rests on a single action, or on a guess at the
# unseen policy. It does so on purpose: a prior that shuts the truth out can never be corrected.
#
# ## Active design
#
# These methods fix their questions with little regard to what we already believe. A posterior can
# do better. Draw rewards from it, and ask what each would do in cell $s$. If they agree, we know
# the answer already. If they split, the answer will rule many out. The *expected information gain*
# (Lindley, 1956) measures this in bits:
#
# $$I(s) = H\Big(\operatorname*{mean}_w P(a \mid s, w)\Big)
#          - \operatorname*{mean}_w H\big(P(a \mid s, w)\big).$$
#
# The first term is our doubt about the action. The second is the part of it that is only the
# tutor's noise. With four actions, no question is worth more than two bits.

# %%
before = asking.information_gain(world, brief([]))
after = asking.information_gain(world, posterior)
best, on_path = after.argmax(), after[watched.states].mean()
gains = {"knowing nothing": before, "after the watched steps (outlined)": after}
off_path = best not in watched.states and after[best] > 3 * on_path
book.figure(
    pb.plots.asking.gains(world, gains, seen=watched.states),
    "information_gain",
    "What one question is worth",
    finding=(off_path, "Once we have watched, the good questions lie off the tutor's path"),
)
book.say(
    f"One more action on the watched path is worth {on_path:.2f} bits on average. In "
    f"{world.state_label(best)} it is worth {after[best]:.2f}."
)

# %% [markdown]
# `ask_actively` asks the best question, updates the posterior, and repeats. Given several maps, it
# chooses the map too. The last five columns are the posterior mean after each answer.

# %%
choices = [world, GridWorld.random(6, counts=4, seed=1), GridWorld.random(6, counts=4, seed=2)]
inquiry = asking.ask_actively(tutor, choices, questions=12, iterations=250, seed=seed)
book.table(inquiry.table(), "active_questions")

# %% [markdown]
# ## The race
#
# A reward is worth learning because it carries over to new places. So we judge an estimate on maps
# that nobody has seen. We follow its optimal policy there, and count the true value that is lost,
# on average over the starting cells.
#
# Each run draws a true reward, two 6 x 6 maps to ask on, and three unseen 8 x 8 maps.
#
# - **Watching** sees walks of 8 steps from random cells of the two maps. Short walks are kind to
#   it, since a tutor that has found a good cell just stays there.
# - **Random cells** asks for one action at a time, in random cells of the same maps. It is the
#   control for **active design**, which chooses among those cells.
# - The **linear program** gets the watched walks, and **every cell** uses the first map.
# - **Corridors** and **lotteries** bring their own maps, and give the mean of the restricted prior.
#
# Watching, random cells and active design all give a posterior mean, from a short run of
# PolicyWalk. None is told how good the tutor is.


# %%
Estimates = Iterator[tuple[str, int, np.ndarray]]  # a method, the actions it saw, and its weights
short_walk = partial(pb.irl.policy_walk, chains=2, warmup=160, iterations=64, warn=False)


def by_posterior(tutors: list[Tutor], rng: np.random.Generator) -> Estimates:
    cells = np.array([(t, s) for t in tutors for s in np.flatnonzero(~t.world.mdp.terminal)])
    walks = [t.demonstrate(s, 8, rng) for t, s in rng.choice(cells, 16)]
    steps = [t.demonstrate(s, 1, rng) for t, s in rng.choice(cells, 32)]
    for count in (1, 4, 16):
        yield "watching", 8 * count, short_walk(None, walks[:count], seed=rng).mean
    yield "linear program", 128, asking.linear_program(None, walks).weights
    for count in (8, 32):
        yield "random cells", count, short_walk(None, steps[:count], seed=rng).mean
    maps = [each.world for each in tutors]
    means = asking.ask_actively(tutors[0], maps, 16, iterations=100, seed=rng).means
    for count in (2, 4, 8, 12, 16):
        yield "active design", count, means[count]


def by_rote(tutor: Tutor, rng: np.random.Generator) -> Estimates:
    seen = asking.ask_every_cell(tutor, tutor.world, 5, rng)
    voted = asking.majority_policy(tutor.world, seen)
    yield "every cell", len(seen), asking.nearest_reward(None, voted, seed=rng)
    walk = asking.ask_corridors(tutor, seed=rng, **guarantee)
    ranking = asking.ask_lotteries(tutor, seed=rng, **guarantee)
    allowed = partial(short_walk, world, [], warmup=0, seed=rng)
    yield "corridors", len(walk.demonstration), allowed(prior=walk.preferences.restrict()).mean
    yield "lotteries", ranking.observations, allowed(prior=ranking.preferences.restrict()).mean


# %%
def race(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    true, unseen = random_reward(rng), [GridWorld.random(8, seed=rng) for _ in range(3)]
    tutors = [Tutor(GridWorld.random(6, counts=4, seed=rng), true, error) for _ in range(2)]
    rows = [*by_posterior(tutors, rng), *by_rote(tutors[0], rng), ("guess", 0, random_reward(rng))]
    methods, actions, weights = zip(*rows, strict=True)
    lost = np.mean([pb.irl.value_loss(each, weights, true) for each in unseen], axis=0)
    return pd.DataFrame({"method": methods, "actions observed": actions, "value lost": lost})


results = pb.sweep(race, seeds=range(seed, seed + runs))
book.save(results, "race_by_seed.csv")

# %% [markdown]
# A method's cost may vary between runs, so we put each point at its mean cost.

# %%
point = results.groupby(["seed", "method"]).cumcount()
costs = results.groupby(["method", point])["actions observed"].transform("mean").round()
shown = results.assign(**{"actions observed": costs.astype(int)}).query("method != 'guess'")
curves = shown.groupby(["method", "actions observed"])["value lost"].mean()
guess = results.query("method == 'guess'")["value lost"].mean()
rivals = ["watching", "random cells", "active design"]
watching, at_random, chosen = (curves[method, 8] for method in rivals)
active_wins = chosen < min(watching, at_random)
book.figure(
    pb.plots.asking.race(shown, "actions observed", "value lost", "method", guess=guess),
    "race",
    "Value lost on unseen maps, against the actions observed",
    finding=(active_wins, "A few chosen questions teach more than as many watched steps"),
)
book.table(curves, "race", digits=3)

# %% [markdown]
# The points are means, so one misled run can make a bump; more `runs` smooth them. Now we read the
# figure sideways: how many actions does a method need before its mean loss falls to a target, and
# stays there? A dash means that its curve does not cross the target.


# %%
def actions_needed(curve: pd.Series, target: float) -> float:
    """Where the curve crosses the target for the last time, read between its points."""
    curve = curve.clip(lower=1e-9)[::-1].cummax()
    return np.exp(np.interp(np.log(target), np.log(curve), np.log(curve.index), np.nan, np.nan))


targets = pd.Index([0.2, 0.1], name="value lost")
needed = pd.DataFrame({m: [actions_needed(curves[m], t) for t in targets] for m in rivals}, targets)
needed["watching / active"] = needed["watching"] / needed["active design"]
book.table(needed, "actions_needed", digits=1)

# %% [markdown]
# ## What we found

# %%
ratios = needed["watching / active"]
book.claim(
    ratios.dropna() >= 1.5,
    f"Active design needs {ratios.min():.1f} to {ratios.max():.1f} times fewer actions than "
    "watching, to lose as little.",
    otherwise="Active design does not clearly beat watching in these runs.",
)
book.claim(
    active_wins,
    "The gain comes from choosing, and not only from moving the tutor about. After 8 actions, "
    f"watching loses {watching:.2f}, random cells {at_random:.2f}, and chosen ones {chosen:.2f}.",
)
book.claim(
    mean["right"] >= confidence,
    f"The lotteries earn their confidence: {mean['right']:.1%} of their rankings were right.",
)
book.claim(
    curves["lotteries"].mean() > curves["active design", 16],
    f"But signs and order are not the reward. The lotteries lose {curves['lotteries'].mean():.3f} "
    f"on unseen maps, where 16 chosen actions lose {curves['active design', 16]:.3f}. To plan a "
    "detour we need to know *how much* worse water is than mud, which they never ask.",
)
book.claim(
    curves["linear program", 128] > curves["watching", 128],
    "On the same walks, the linear program's one reward does worse than the posterior mean.",
)

# %% [markdown]
# Corridors and lotteries buy something else: plain statements, at a stated confidence, with no
# sampler. And our tutor notices the smallest difference in value, and can be put anywhere for free.
# A person would blur close calls, so expect less from any of these methods.
#
# ## Exercises
#
# **1.** On the open map, the tutor walks left, into the mud, with the bomb on its right. Does it
# like mud?
#
# <details><summary>Answer</summary>
#
# Not necessarily. Stalling risks a slip onto the bomb at every step, so a tutor that mildly
# dislikes mud may prefer to get it over with. This is why signs have a map of their own, with
# nothing on the other side.
#
# </details>

# %%
open_map = asking.lottery_map("mud", "bomb")
for mud in (-0.2, -0.9):
    action = open_map.policy([0, -1, mud, 0, 0])[open_map.start]
    print(f"mud {mud}, bomb -1: {open_map.action_names[action]}")
assert open_map.action_names[open_map.policy([0, -1, -0.2, 0, 0])[open_map.start]] == "LEFT"

# %% [markdown]
# **2.** Suppose we knew that 6% of the tutor's actions are picked blindly from the four, as chapter
# 5 supposed. What is the most that one question could be worth?
#
# <details><summary>Answer</summary>
#
# At best the four actions are equally likely to be optimal, which makes two bits of doubt. From
# that we subtract the entropy of a tutor whose reward is known: it takes the best action with
# chance 0.955, and each other with 0.015. A tutor that might be vaguer makes every answer worth
# less.
#
# </details>

# %%
ceiling = 2 + 0.955 * np.log2(0.955) + 3 * 0.015 * np.log2(0.015)
known = asking.information_gain(world, anything[:1000], pb.irl.Boltzmann(1000, lapse=0.06))
assert known.max() <= ceiling
book.say(
    f"At most {ceiling:.2f} bits. The best first question has {known.max():.2f} if we know the "
    f"tutor, and {before.max():.2f} if we do not."
)

# %% [markdown]
# **3.** We raise the lotteries' confidence from 95% to 99.95%, for a hundredth of the risk. Does it
# take a hundred times as many actions?
#
# <details><summary>Answer</summary>
#
# No. Each repeat multiplies the odds, so the cost grows only with the logarithm of the risk.
#
# </details>

# %%
for level in (0.95, 0.9995):
    ask = partial(asking.ask_lotteries, tutor, **guarantee | {"confidence": level})
    print(f"{level:.2%}: {np.mean([ask(seed=s).observations for s in range(10)]):.0f} actions")

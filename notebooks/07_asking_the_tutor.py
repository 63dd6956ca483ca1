# %% [markdown]
# # 7. Which demonstration should we ask for?
#
# So far we have only watched. The tutor went where it liked, and many of its steps told us nothing
# new. Now we may choose the map, choose the starting cell, and ask again. How much does that save?
#
# We try five ideas on the tutor of chapter 5, and then race them on random tutors. The cost of an
# idea is the number of the tutor's actions that we must observe. In this chapter *confidence* is
# the chance that our statements are right, and not the likelihood's $c$.

# %%
from collections.abc import Iterator

import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.irl import GridWorld, Tutor, asking

# %% tags=["parameters"]
error: float = 0.05  # the chance that the tutor takes a worse action
confidence: float = 0.95  # the least chance that stated preferences are all right
lottery_runs: int = 200  # random true rewards that test the lottery maps
runs: int = 30  # random true rewards in the race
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
# That is one reward that fits, with no word on how many others do. Better questions would leave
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
walk = asking.ask_corridors(tutor, confidence=confidence, error=error, seed=seed)
title = f"One walk of {len(walk.demonstration)} steps puts every pair of features to the test"
book.figure(pb.plots.asking.corridor_walk(walk.demonstration, title=title), "corridors")
walk.preferences

# %% [markdown]
# Each pair meets more than once, and we state a preference only if the tutor chose alike every
# time. A mistake then costs us a statement, but seldom makes a false one. The statements say
# "at least as good", because a tutor that does not care must still pick a side.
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
book.figure(pb.plots.asking.lotteries(maps, title="Three one-step questions"), "lotteries")

# %% [markdown]
# The first map gives a feature's sign. The second orders two features, if the tutor likes at least
# one. If it dislikes both, it can stall there by walking into the edge, so the third map leaves it
# no way out.
#
# One answer may be a mistake, and a tie shows only as answers that keep changing. So we repeat each
# map until one verdict (better, equal or worse) is far likelier than both others. This is Wald's
# sequential test, with odds that make the *whole* ranking right with the stated confidence.

# %%
ranking = asking.ask_lotteries(tutor, confidence=confidence, error=error, seed=seed)
book.table(ranking.table(), "lottery_answers")
ranking

# %% [markdown]
# The same answers estimate the slip, from where the moves led, and the tutor's error rate, from the
# actions that went against a verdict.
#
# Is the confidence earned? We draw true rewards from the lattice, so that zeros and ties occur. A
# run is right if it finds every sign, every tie, and the order of all weights that differ by 0.1 or
# more.


# %%
def random_reward(rng: np.random.Generator) -> np.ndarray:
    return pb.irl.Uniform().sample(1, features=5, seed=rng)[0]


def order(weights: np.ndarray) -> np.ndarray:
    """How every two of the weights, and zero, compare."""
    return np.sign(np.subtract.outer(*[np.append(weights, 0)] * 2))


def lottery_trial(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    true = random_reward(rng)
    found = asking.ask_lotteries(
        Tutor(world, true, error), confidence=confidence, error=error, seed=rng
    )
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
if book.at_defaults:
    assert low >= 0.95
    assert abs(mean["slip"] - world.slip) < 0.01 and abs(mean["tutor error"] - error) < 0.01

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
agree = len(voted) - np.sum((world.policy(nearest) != tutor.policy)[voted.states])
title = f"The nearest reward acts like the true one in {agree} of {len(voted)} cells"
book.figure(pb.plots.irl.policy(world, nearest, against=truth, title=title), "every_cell")
if book.at_defaults:
    assert agree == len(voted) and not np.allclose(nearest / np.abs(nearest).max(), truth, atol=0.1)

# %% [markdown]
# The policies agree. Yet the weights differ from the true $(1, -1, -0.2, -0.4, -0.6)$, and by more
# than their scale. Even a whole policy leaves room.
#
# ## Constraints as a prior
#
# Each method so far ends in linear constraints. PolicyWalk can take them as its prior: it then
# visits only the rewards that obey them. Here are the same 20 watched steps under each prior. (The
# linear program gets a second demonstration, so that no evidence counts twice.)

# %%
second = tutor.demonstrate("H4", steps=20, seed=seed + 1)
constraints = {
    "linear program": asking.linear_program(world, second).preferences,
    "corridors": walk.preferences,
    "lotteries": ranking.preferences,
    "every cell": asking.linear_program(world, answers).preferences,
}
priors = {"none": pb.irl.Uniform()} | {name: c.restrict() for name, c in constraints.items()}
beliefs = {
    name: pb.irl.policy_walk(world, watched, prior=p, seed=seed) for name, p in priors.items()
}

# %%
anything = pb.irl.Uniform().sample(50_000, features=5, seed=seed)
left_over = {"none": 1} | {name: c.allows(anything).mean() for name, c in constraints.items()}
spreads = pd.DataFrame({name: b.std for name, b in beliefs.items()}, index=world.feature_names).T
summary = spreads.add_prefix("std of ").rename_axis("constraints")
summary.insert(0, "% of rewards left", 100 * pd.Series(left_over))
book.table(summary, "restricted_priors")
if book.at_defaults:
    assert all(c.allows(truth) for c in constraints.values())
    assert (spreads["water"].iloc[2:] < 0.8 * spreads.loc["none", "water"]).all()
    assert left_over["linear program"] > 10 * left_over["corridors"]

# %% [markdown]
# The designed questions help most with bombs and water, which the watched tutor never met. The
# linear program's constraints are the weakest, and on purpose. Each is loosened where it rests on a
# single action, or on a guess at the unseen policy, because a prior that shuts the truth out can
# never be corrected.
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
before = asking.information_gain(world, anything[:1000])
after = asking.information_gain(world, beliefs["none"].draw(1000, seed))
title = "Once we have watched, the good questions lie off the tutor's path (outlined)"
gains = {"knowing nothing": before, "after the 20 watched steps": after}
book.figure(
    pb.plots.asking.gains(world, gains, seen=watched.states, title=title), "information_gain"
)
book.say(
    f"One more action on the watched path is worth {after[watched.states].mean():.2f} bits on "
    f"average. In {world.state_label(after.argmax())} it is worth {after.max():.2f}."
)
if book.at_defaults:
    assert after.argmax() not in watched.states and after.max() > 3 * after[watched.states].mean()

# %% [markdown]
# `ask_actively` asks the best question, updates the posterior, and repeats. Given several maps, it
# chooses the map too. The last five columns are the posterior mean after each answer.

# %%
choices = [world, GridWorld.random(6, counts=4, seed=1), GridWorld.random(6, counts=4, seed=2)]
inquiry = asking.ask_actively(tutor, choices, questions=12, iterations=1000, seed=seed)
book.table(inquiry.table(), "active_questions")

# %% [markdown]
# ## The race
#
# A reward is worth learning because it carries over to new places. So we judge an estimate on maps
# that nobody has seen. We follow its optimal policy there, and count the true value that is lost,
# on average over the starting cells.
#
# Each run draws a true reward, three 6 x 6 maps to ask on, and three unseen 8 x 8 maps.
#
# - **Watching** sees walks of 8 steps from random cells of the three maps. Short walks are kind to
#   it, since a tutor that has found a good cell just stays there.
# - **Random cells** asks for one action at a time, in random cells of the same maps. It is the
#   control for **active design**, which chooses among those cells.
# - The **linear program** gets the watched walks, and **every cell** uses the first map.
# - **Corridors** and **lotteries** bring their own maps, and give the mean of the restricted prior.
#
# Watching, random cells and active design all give PolicyWalk's posterior mean.


# %%
def posterior_mean(seen: list, rng: np.random.Generator, prior: pb.irl.Prior) -> np.ndarray:
    short = {"iterations": 400, "warmup": 400, "warn": False}
    return pb.irl.policy_walk(None if seen else world, seen, prior=prior, seed=rng, **short).mean


def estimates(true: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, int, np.ndarray]]:
    """Each method's name, the actions that it has observed, and its estimate of the weights."""
    maps = [GridWorld.random(6, counts=4, seed=rng) for _ in range(3)]
    tutors, flat = [Tutor(each, true, error) for each in maps], pb.irl.Uniform()
    cells = [(t, s) for t in tutors for s in np.flatnonzero(~t.world.mdp.terminal)]
    walks = [t.demonstrate(s, 8, rng) for t, s in rng.choice(np.array(cells), 16)]
    steps = [t.demonstrate(s, 1, rng) for t, s in rng.choice(np.array(cells), 64)]
    for count in (1, 2, 4, 8, 16):
        yield "watching", 8 * count, posterior_mean(walks[:count], rng, flat)
    for count in (8, 16, 32, 64):
        yield "random cells", count, posterior_mean(steps[:count], rng, flat)
    means = asking.ask_actively(tutors[0], maps, 24, iterations=400, seed=rng).means
    for count in (2, 4, 6, 8, 12, 16, 24):
        yield "active design", count, means[count]
    for count in (4, 16):
        yield "linear program", 8 * count, asking.linear_program(None, walks[:count]).weights
    for repeats in (1, 5):
        seen = asking.ask_every_cell(tutors[0], maps[0], repeats, rng)
        voted = asking.majority_policy(maps[0], seen)
        yield "every cell", len(seen), asking.nearest_reward(maps[0], voted, seed=rng)
    options = {"confidence": confidence, "error": error, "seed": rng}
    walk, ranking = (
        asking.ask_corridors(tutors[0], **options),
        asking.ask_lotteries(tutors[0], **options),
    )
    yield "corridors", len(walk.demonstration), posterior_mean([], rng, walk.preferences.restrict())
    yield "lotteries", ranking.observations, posterior_mean([], rng, ranking.preferences.restrict())
    yield "guess", 0, random_reward(rng)


# %%
def race(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    true, unseen = random_reward(rng), [GridWorld.random(8, seed=rng) for _ in range(3)]
    methods, actions, weights = zip(*estimates(true, rng), strict=True)
    lost = np.mean([pb.irl.value_loss(each, weights, true) for each in unseen], axis=0)
    return pd.DataFrame({"method": methods, "actions observed": actions, "value lost": lost})


results = pb.sweep(race, seeds=range(seed, seed + runs))
book.save(results, "race_by_seed.csv")

# %%
guess = results.query("method == 'guess'")["value lost"].mean()
shown = results.query("method != 'guess'").copy()
for method in ("lotteries", "every cell"):  # their cost varies between runs, so we show its mean
    rows = shown[shown["method"] == method]
    costs = rows.groupby(rows.groupby("seed").cumcount())["actions observed"].transform("mean")
    shown.loc[rows.index, "actions observed"] = costs.round().astype(int)

title = "Choosing each question by information gain needs the fewest actions"
ax = pb.plots.asking.race(
    shown, "actions observed", "value lost", "method", guess=guess, title=title
)
book.figure(ax, "race")
curves = shown.groupby(["method", "actions observed"], sort=False)["value lost"].mean()
ends = curves.reset_index().groupby("method", sort=False).last()
book.table(ends, "race", digits=3)

# %%
at_eight = shown.query("method == 'active design' and `actions observed` == 8")["value lost"]
book.say(
    "The table gives the last point of each curve. The curves are means, so one misled run makes a "
    f"bump: after 8 chosen actions the median loss is {at_eight.median():.2f}, but the worst run "
    f"loses {at_eight.max():.1f}."
)

# %% [markdown]
# Now we read the figure sideways: how many actions does a method need before its mean loss falls to
# a target, and stays there?


# %%
def actions_needed(method: str, target: float) -> float:
    """Where the curve crosses the target for the last time, read between its points."""
    curve = curves[method].clip(lower=1e-9)[::-1].cummax()
    return np.exp(np.interp(np.log(target), np.log(curve), np.log(curve.index), np.nan, np.nan))


targets, rivals = pd.Index([0.2, 0.1, 0.05], name="value lost"), curves.index.unique("method")[:3]
needed = pd.DataFrame({m: [actions_needed(m, t) for t in targets] for m in rivals}, index=targets)
needed["watching / active"] = needed["watching"] / needed["active design"]
book.table(needed, "actions_needed", digits=1)
if book.at_defaults:
    assert (needed["watching / active"] >= 2).all()
    assert (needed["active design"] < needed["random cells"]).all()
    assert (needed["random cells"] < needed["watching"]).all()
    assert curves["active design", 16] < curves.drop("active design").min()
    assert curves["linear program", 128] > curves["watching", 128]

# %% [markdown]
# ## What we found

# %%
ratios = needed["watching / active"]
book.say(
    f"Active design reached each target with {ratios.min():.1f} to {ratios.max():.1f} times fewer "
    f"actions than watching. Lotteries ranked the features rightly in {mean['right']:.1%} of runs, "
    f"but still lost {curves['lotteries'].mean():.3f} on unseen maps, where 16 chosen actions lost "
    f"{curves['active design', 16]:.3f}."
)

# %% [markdown]
# - Part of the gain comes just from moving the tutor about: random cells beat watching. The rest
#   comes from choosing.
# - Signs and order are not the reward. To plan a detour we need to know *how much* worse water is
#   than mud, and corridors and lotteries never ask. They buy something else: plain statements, at a
#   stated confidence, with no sampler.
# - On the same walks, the linear program's one reward does worse than the posterior mean.
# - Our tutor notices the smallest difference in value, and can be put anywhere for free. A person
#   would blur close calls, so expect a smaller gain.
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
# **2.** Under the default likelihood, 6% of actions are picked blindly from the four. What is the
# most that one question can be worth?
#
# <details><summary>Answer</summary>
#
# At best the four actions are equally likely to be optimal, which makes two bits of doubt. From
# that we subtract the entropy of a tutor whose reward is known: it takes the best action with
# chance 0.955, and each other with 0.015. The best cell of the default map is already close.
#
# </details>

# %%
noise = -(0.955 * np.log2(0.955) + 3 * 0.015 * np.log2(0.015))
print(f"at most {2 - noise:.2f} bits; the best first question has {before.max():.2f}")
assert 2 - noise - 0.05 < before.max() <= 2 - noise

# %% [markdown]
# **3.** We raise the lotteries' confidence from 95% to 99.95%, for a hundredth of the risk. Does it
# take a hundred times as many actions?
#
# <details><summary>Answer</summary>
#
# No, fewer than twice as many. Each repeat multiplies the odds, so the cost grows with the
# logarithm of the risk.
#
# </details>

# %%
costs = {
    level: np.mean(
        [
            asking.ask_lotteries(tutor, confidence=level, error=error, seed=s).observations
            for s in range(10)
        ]
    )
    for level in (0.95, 0.9995)
}
print(*(f"{level:.2%}: {cost:.0f} actions" for level, cost in costs.items()), sep="\n")
if book.at_defaults:
    assert costs[0.95] < costs[0.9995] < 2 * costs[0.95]

# %% [markdown]
# # 5. What reward explains a demonstration?
#
# So far we have started from a reward and watched the behaviour that came of it. Inverse
# reinforcement learning runs the other way. We watch a **tutor** act, and ask what it wants.
#
# There is never just one answer. Many rewards lead to the same choices, and the tutor makes
# mistakes. So we want a probability for every reward: a **posterior**. This chapter finds it with
# PolicyWalk (Ramachandran and Amir, 2007), and then checks it against the exact answer.

# %%
import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
map_name: str = "default"  # a built-in map, or the path of one with two or more features
weights: str = "1, -1, -0.2, -0.4, -0.6"  # the tutor's true weights, one for each feature
start: str = "D7"  # the cell in which the tutor starts
observations: int = 20  # choices that we watch
error: float = 0.05  # the chance that the tutor takes a worse action
step: float = 0.1  # the spacing of the lattice of weights
trials: int = 100  # made-up tutors in the calibration check
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("05_policy_walk", globals())
plots = pb.plots.irl

# %% [markdown]
# ## A world with a hidden reward
#
# Each cell $s$ of the map holds some **features** $\phi(s)$. Its reward is the sum of their
# **weights**, $R(s) = w \cdot \phi(s)$. We know the map and how moves work. We do not know $w$.

# %%
world = pb.irl.GridWorld.load(map_name)
true = world.weight_array([float(weight) for weight in weights.split(",")])
names = list(world.feature_names)

book.figure(
    plots.world_map(world, title="We know the features, but not what they are worth"), "map"
)
book.table(pd.DataFrame([true], index=["true weight"], columns=names), "true_weights", digits=1)
book.say(
    f"A move goes as intended with probability {1 - 2 * world.slip:g}, and slips to each side with "
    f"{world.slip:g}. The discount is γ = {world.mdp.discount:g}. A terminal cell pays its reward "
    "and ends the episode."
)

# %% [markdown]
# Given the weights, policy iteration finds the value $V(s)$ of each cell and the value of each
# action in it,
#
# $$Q(s, a) = R(s) + \gamma \sum_{s'} P(s' \mid s, a)\, V(s'), \qquad V(s) = \max_a Q(s, a).$$
#
# The optimal policy $\pi$ takes the action with the largest $Q$.

# %%
solution = world.solve(true)
title = "The best policy heads for the treasure, and gives hazards a wide berth"
book.figure(plots.policy(world, true, values=True, title=title), "true_policy")
book.say(f"The start, {start}, is worth {solution.values[world.state_index(start)]:.2f}.")

# %% [markdown]
# Some arrows seem to point the wrong way, even at the edge of the map. They are insurance: a move
# directly away from a hazard is the only one that cannot slip into it.
#
# In JupyterLab, the sliders below set the weights. Arrows that change turn orange. Try making the
# mud a little worse, and then the bomb much milder.

# %% tags=["nbval-ignore-output"]
plots.explore_rewards(world, true)

# %% [markdown]
# ## The tutor
#
# The tutor follows that policy, but now and then takes a worse action. At a terminal cell it goes
# back to the start. A **demonstration** is the list of its cells and choices. From here on, an
# *observation* is one such choice.

# %%
tutor = pb.irl.Tutor(world, true, error=error)
demo = tutor.demonstrate(start=start, steps=observations, seed=seed)
title = f"All that we get to see: {observations} choices"
book.figure(plots.demonstration(demo, weights=true, title=title), "demonstration")
demo

# %% [markdown]
# ## From choices to a posterior
#
# Bayes' rule needs two things. The **prior** says which weights we thought likely beforehand. Ours
# is uniform over a lattice: each weight is a multiple of a small step, from −1 to 1.
#
# The **likelihood** says how probable the choices would be if $w$ were the truth. We suppose that
# the tutor favours actions of high value with some confidence $c$, and that in a share $\ell$ of
# its moves it lapses and picks one of the four blindly:
#
# $$P(a \mid s, w) = (1 - \ell)\, \frac{e^{c\, Q_w(s, a)}}{\sum_b e^{c\, Q_w(s, b)}}
#   + \frac{\ell}{4}.$$
#
# Chapter 6 shows how the defaults were chosen.

# %%
model = pb.irl.DEFAULT_LIKELIHOOD


def log_likelihood(w: np.ndarray) -> float:
    chances = model.probabilities(world.q_values(w))
    return np.log(chances[demo.states, demo.actions]).sum()


assert np.isclose(log_likelihood(true), pb.irl.log_likelihood(world, true, demo))
model

# %% [markdown]
# ## PolicyWalk in a few lines
#
# PolicyWalk wanders over the lattice. It proposes a neighbouring point, and moves there with
# probability $\min(1, \text{posterior there} / \text{posterior here})$. This is the Metropolis
# rule: in the long run, the share of time spent at each point is its posterior probability.


# %%
def walk(iterations: int, rng: np.random.Generator) -> np.ndarray:
    w, visited = np.zeros(len(names)), []
    here = log_likelihood(w)
    for _ in range(iterations):
        proposal = w.copy()
        proposal[rng.integers(len(w))] += rng.choice([-step, step])
        if np.abs(proposal).max() <= 1 + 1e-9:  # outside the box, stay put
            there = log_likelihood(proposal)
            if np.log(rng.random()) < there - here:
                w, here = proposal, there
        visited.append(w)
    return np.array(visited)


by_hand = walk(6000, np.random.default_rng(seed))[1000:]

# %% [markdown]
# Every proposal means solving the MDP again. The library's version starts each solution from the
# last policy, which is where the name comes from, and remembers the points that it has seen. It
# also runs several chains, and goes on until they agree.

# %%
posterior = pb.irl.policy_walk(world, demo, step=step, seed=seed)
book.save(posterior.summary(), "posterior.csv")
posterior

# %% [markdown]
# The **MAP** is the single most probable point. **R-hat** compares the chains with each other, and
# is near 1 when they agree. **ESS**, the effective sample size, is the number of independent draws
# that would say as much. A run that fails either check warns that it has not converged. `times met`
# counts the tutor's visits to each feature.
#
# Single steps explore slowly, and can be trapped where every neighbour is worse. So by default the
# library warms up on a flattened posterior, and mixes in longer moves that it learns from the
# points already visited (after ter Braak and Vrugt). Each colour below is one chain.

# %%
equal = {"step": step, "iterations": 1000, "seed": seed, "warn": False}
runs = {
    "single steps, no warm-up": pb.irl.policy_walk(world, demo, moves="plain", warmup=0, **equal),
    "the library's moves": pb.irl.policy_walk(world, demo, **equal),
}
title = "With single steps the chains are still lost; with the library's moves they mingle"
book.figure(plots.traces(runs, features=names[:3], title=title), "traces")
mixing = {
    name: {"worst R-hat": run.rhat.max(), "least ESS": run.ess.min()} for name, run in runs.items()
}
book.table(pd.DataFrame(mixing).T, "mixing", digits=1)
if book.at_defaults:
    assert runs["the library's moves"].ess.min() > 5 * runs["single steps, no warm-up"].ess.min()

# %% [markdown]
# ## Is it right?
#
# Chains that agree may still agree on something wrong. This problem is just small enough to settle
# the matter: we can solve the MDP at every point of the lattice.

# %%
exact = pb.irl.exact_posterior(world, demo, step=step)
title = "PolicyWalk's samples match the exact posterior"
book.figure(plots.marginals(posterior, exact=exact, truth=true, title=title), "marginals")

means = {"exact": exact.mean, "PolicyWalk": posterior.mean, "our few lines": by_hand.mean(axis=0)}
book.table(pd.DataFrame(means, index=names).T.rename_axis("mean weight"), "means")
gap = np.abs(posterior.mean - exact.mean).max()
book.say(
    f"Over all {exact.probabilities.size:,} points, PolicyWalk's means are off by at most "
    f"{gap:.3f}. Our own few lines, with one short chain of single steps, are off by up to "
    f"{np.abs(by_hand.mean(axis=0) - exact.mean).max():.2f}."
)
if book.at_defaults:
    assert gap < 0.03 and posterior.converged
    assert (np.sign(by_hand.mean(axis=0)) == np.sign(exact.mean)).all()

# %% [markdown]
# The same should hold for any prior. A Gaussian expects small weights, a U-shaped Beta expects
# large ones, and a mixture allows both. We check each on a lattice half as fine. There the mildest
# cost of mud is −0.2, which pushes the treasure up to 1, so the means differ from those above.

# %%
priors = {
    "uniform": pb.irl.Uniform(),
    "Gaussian": pb.irl.Gaussian(std=0.5),
    "Beta": pb.irl.Beta(0.5, 0.5),
    "mixture": pb.irl.Mixture([pb.irl.Gaussian(std=0.5), pb.irl.Beta(0.5, 0.5)]),
}
checks = {}
for name, prior in priors.items():
    problem = {"prior": prior, "step": min(2 * step, 1)}
    wanted = pb.irl.exact_posterior(world, demo, **problem).mean
    found = pb.irl.policy_walk(world, demo, iterations=30_000, seed=seed, **problem).mean
    checks[name] = [*wanted, np.abs(found - wanted).max()]
checks = pd.DataFrame(checks, index=[*names, "PolicyWalk's largest error"]).T
book.table(checks.rename_axis("exact mean"), "priors", digits=3)
if book.at_defaults:
    assert checks["PolicyWalk's largest error"].max() < 0.03

# %% [markdown]
# A last test asks whether the intervals mean what they say. We draw a reward from the prior, let a
# tutor act on it just as the likelihood supposes, and infer it back. A 90% interval ends on lattice
# points, so it holds a little more than 90% of the posterior. The truth should fall inside it
# exactly as often as that.


# %%
def coverage(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    w = pb.irl.Uniform().sample(1, len(names), step, seed=rng)[0]
    shown = pb.irl.Tutor(world, w, likelihood=model).demonstrate(start, observations, seed=rng)
    short = {"chains": 8, "warmup": 300, "iterations": 500, "warn": False}
    belief = pb.irl.policy_walk(world, shown, step=step, seed=rng, **short)
    low, high = belief.interval(0.9).T
    held = (belief.samples >= low) & (belief.samples <= high)
    return {"claimed": held.mean(), "covered": np.mean((low <= w) & (w <= high))}


calibration = pb.sweep(coverage, seeds=range(seed, seed + trials))
book.save(calibration, "calibration.csv")
claimed, covered = calibration[["claimed", "covered"]].mean()
least, most = pb.intervals.mean_interval(calibration["covered"])
book.say(
    f"Over {trials} tutors the intervals claim {claimed:.1%}, and cover the truth {covered:.1%} of "
    f"the time (95% interval {least:.1%} to {most:.1%})."
)
if book.at_defaults:
    assert least < claimed < most

# %% [markdown]
# ## What we learnt about the tutor
#
# The point of a reward is the behaviour that it implies. The **policy loss** counts the
# demonstrated actions that a reward's optimal policy would not have taken.

# %%
figure, (left, right) = pb.plots.style.panels(
    1, 2, title="The recovered policy follows the tutor's route, and errs far from it", height=4.1
)
plots.policy(world, true, title="the tutor's policy", ax=left)
plots.policy(
    world, posterior.mean, against=true, title="the posterior mean's (orange differs)", ax=right
)
book.figure(figure, "recovered_policy")

guesses = pb.irl.Uniform().sample(500, len(names), step, seed=seed)
rewards = {
    "true reward": true,
    "MAP": posterior.map,
    "posterior mean": posterior.mean,
    "random guesses": guesses,
}
open_cells = ~world.mdp.terminal
scores = pd.DataFrame(
    {
        "policy loss": np.mean(pb.irl.policy_loss(world, w, demo)),
        "share of cells with the tutor's action": (world.policy(w) == tutor.policy)[
            ..., open_cells
        ].mean(),
    }
    for w in rewards.values()
).set_axis(list(rewards))
book.table(scores, "losses")
if book.at_defaults:
    assert scores["policy loss"]["MAP"] <= scores["policy loss"]["true reward"]
    assert (world.policy(posterior.mean) == tutor.policy)[demo.states].mean() >= 0.9

# %% [markdown]
# ## What no demonstration like this can tell us
#
# **The scale.** Halving every weight halves every value, and so changes no choice. The evidence is
# about ratios, so the posterior lies in a wedge that opens from the origin. Near the origin the
# wedge is too thin to hold a lattice point, and the gaps in $Q$ are too small for our confidence.
# Both are our own choices, and no evidence about the tutor.
#
# **Features that the tutor never had to weigh.** It keeps clear of the bombs and the water, so we
# learn that it does not like them. How much it dislikes them stays nearly as open as in the prior.

# %%
figure, (left, right) = pb.plots.style.panels(
    1,
    2,
    title="Mud is known relative to treasure; of bombs and water we know only the sign",
    height=3.5,
)
plots.joint(exact, names[0], names[min(2, len(names) - 1)], truth=true, ax=left)
plots.joint(exact, names[1], names[3 if len(names) > 3 else 0], truth=true, ax=right)
book.figure(figure, "unidentified")

assert (world.policy(true / 2) == world.policy(true)).all()
negative = exact.marginals[:, exact.values <= 0].sum(axis=1)
known = exact.summary()[["times met", "5%", "95%"]].assign(**{"P(weight ≤ 0)": negative})
book.table(known, "identified")
if book.at_defaults:
    unmet = known.loc[["bomb", "water"]]
    assert (unmet["times met"] == 0).all() and (unmet["P(weight ≤ 0)"] > 0.95).all()
    assert (unmet["95%"] - unmet["5%"] >= 0.9).all()

# %% [markdown]
# To learn about the water, we must see the tutor somewhere that makes it choose. Here we add a
# demonstration from each open corner of the map.

# %%
corners = [(x, y) for x in (0, world.shape[0] - 1) for y in (0, world.shape[1] - 1)]
corners = [cell for cell in corners if not (world.terminal[cell] or world.walls[cell])]
more = [tutor.demonstrate(cell, observations, seed=[seed, *cell]) for cell in corners]
narrower = pb.irl.policy_walk(world, [demo, *more], step=step, seed=seed)
title = "Demonstrations from other places narrow the posterior"
book.figure(plots.marginals(narrower, truth=true, title=title), "more_demonstrations")
spreads = {"one demonstration": exact.std, "and the corners": narrower.std}
book.table(pd.DataFrame(spreads, index=names).T.rename_axis("standard deviation"), "spreads")
if book.at_defaults:
    assert narrower.std.mean() < 0.8 * exact.std.mean()

# %% [markdown]
# In JupyterLab you can be the tutor. Choose what a click does, and click cells to place yourself or
# to paint the map. Then move with the arrows, and watch your reward being inferred. Can you build a
# map on which one move shows that you fear bombs more than water?

# %% tags=["nbval-ignore-output"]
plots.TutorGame(world)

# %% [markdown]
# ## What we found
#
# - PolicyWalk samples the right posterior. It matches exact enumeration under every prior that we
#   tried, and its intervals cover the truth as often as they claim.
# - One short demonstration is enough to imitate the tutor along its route.
# - It is far from enough to know the weights. The scale is never identified, and a feature that the
#   tutor only avoids gives up little more than its sign.
#
# That was one demonstration. Chapter 6 repeats the experiment over many, and asks what makes the
# inference better or worse.
#
# ## Exercises
#
# **1.** Under the zero reward every action is optimal, so it is consistent with any demonstration.
# Why does it not win the posterior?
#
# <details><summary>Answer</summary>
#
# The likelihood is normalised in each state. A reward that allows all four actions gives the
# observed one a probability of 1/4, while a reward that singles it out gives it nearly 1. The cell
# below shows how quickly that adds up.
#
# </details>

# %%
zero = log_likelihood(np.zeros(len(names)))
assert np.isclose(zero, observations * np.log(1 / 4))
book.say(f"Log likelihood: {zero:.1f} at zero, {log_likelihood(posterior.map):.1f} at the MAP.")

# %% [markdown]
# **2.** Suppose we are told that the second feature, the bomb, is the worst thing on the map. Put
# that in the prior with `restricted`, which keeps the weights with $A w \ge 0$. What happens to the
# bomb's interval?
#
# <details><summary>Answer</summary>
#
# Each row of $A$ says that one other weight, minus the bomb's, is at least zero. The bomb must now
# lie below the mountain, which the tutor was seen to avoid, so its interval shrinks towards −1.
#
# </details>

# %%
rows = np.eye(len(names))
told = pb.irl.Uniform().restricted(rows - rows[1])
informed = pb.irl.policy_walk(world, demo, prior=told, step=step, seed=seed)
book.say(
    f"The 90% interval was {exact.interval()[1].tolist()}, and is now "
    f"{informed.interval()[1].tolist()}."
)
if book.at_defaults:
    assert informed.interval()[1, 1] < exact.interval()[1, 1] - 0.3

# %% [markdown]
# **3.** In `walk`, a proposal outside the box counts as an iteration spent staying put. What would
# go wrong if we drew another proposal instead?
#
# <details><summary>Answer</summary>
#
# The proposals would no longer be symmetric. A point on the edge has fewer neighbours, so each of
# them would be proposed from it more often than it is proposed from them. The walk would then visit
# every point in proportion to its posterior *times its number of neighbours*, and under-sample the
# edges, which is just where a treasure worth 1 lies.
#
# </details>

# %% [markdown]
# # 5. What reward explains a demonstration?
#
# So far we have started from a reward and watched the behaviour that came of it. Inverse
# reinforcement learning runs the other way. We watch a **tutor** act, and ask what it wants.
#
# There is never just one answer. Many rewards lead to the same choices, and the tutor makes
# mistakes. So we want a probability for every reward: a **posterior**. This chapter finds it with
# PolicyWalk (Ramachandran and Amir, 2007), and then checks it against the exact answer.
#
# We keep to the method's classic form, in which the weights lie on a lattice and we say in advance
# how good the tutor is. For your own data, `pb.irl.infer` needs neither: see chapter 12.

# %%
from functools import partial

import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
map_name: str = "default"  # a built-in map, or the path of one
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
names, open_cells = list(world.feature_names), np.flatnonzero(~world.mdp.terminal)
book.figure(plots.world_map(world), "map", "We know the features, but not what they are worth")
book.say(
    f"A move goes as intended with probability {1 - 2 * world.slip:g}, and slips to each side with "
    f"{world.slip:g}. The discount is γ = {world.mdp.discount:g}. A terminal cell pays its reward "
    "and ends the episode."
)

# %%
book.needs(
    len(weights.split(",")) == len(names) and start.upper() in map(world.state_label, open_cells),
    f"For this map, give `weights` {len(names)} numbers, and make `start` one of its open cells.",
)
true = np.array(weights.split(","), dtype=float)
book.table(pd.DataFrame([true], index=["true weight"], columns=names), "true_weights")

# %% [markdown]
# Given the weights, policy iteration finds the value $V(s)$ of each cell and the value of each
# action in it,
#
# $$Q(s, a) = R(s) + \gamma \sum_{s'} P(s' \mid s, a)\, V(s'),$$
#
# where $V(s) = \max_a Q(s, a)$. The optimal policy $\pi$ takes the action with the largest $Q$.

# %%
solution = world.solve(true)
book.figure(plots.policy(world, true, values=True), "true_policy", "The best policy and its values")
book.say(f"The start, {start}, is worth {solution.values[world.state_index(start)]:z.2f}.")

# %% [markdown]
# An arrow may seem to point the wrong way, even at the edge of the map. That is insurance: a move
# directly away from a hazard is the only one that cannot slip into it.
#
# In JupyterLab, the sliders below set the weights. Arrows that change turn orange. Try making a
# mild hazard a little worse, and then the worst one much milder.

# %% tags=["nbval-ignore-output"]
plots.explore_rewards(world, true)

# %% [markdown]
# ## The tutor
#
# The tutor follows that policy, but with probability `error` it takes a worse action. At a terminal
# cell it goes back to the start. A **demonstration** is the list of its cells and choices. From
# here on, an *observation* is one such choice.

# %%
tutor = pb.irl.Tutor(world, true, error=error)
demo = tutor.demonstrate(start=start, steps=observations, seed=seed)
book.figure(plots.demonstration(demo, weights=true), "demonstration", "All that we get to see")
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
# We take $c = 1000$ and $\ell = 0.06$, a tutor that is exact apart from rare blunders. Chapter 6
# tries other numbers, and chapter 12 learns them from the demonstration.

# %%
model = pb.irl.Boltzmann(confidence=1000, lapse=0.06)


def log_likelihood(w: np.ndarray, shown: pb.irl.Demonstration) -> float:
    chances = model.probabilities(world.q_values(w))
    return np.log(chances[shown.states, shown.actions]).sum()


assert np.isclose(log_likelihood(true, demo), pb.irl.log_likelihood(world, true, demo, model))

# %% [markdown]
# ## PolicyWalk in a few lines
#
# PolicyWalk wanders over the lattice. It proposes a neighbouring point, and moves there with
# probability $\min(1, \text{posterior there} / \text{posterior here})$. This is the Metropolis
# rule: in the long run, the share of time spent at each point is its posterior probability.


# %%
def walk(shown: pb.irl.Demonstration, iterations: int, rng: np.random.Generator) -> np.ndarray:
    w, visited = np.zeros(len(names)), []
    here = log_likelihood(w, shown)
    for _ in range(iterations):
        proposal = w.copy()
        proposal[rng.integers(len(w))] += rng.choice([-step, step])
        if np.abs(proposal).max() <= 1 + 1e-9:  # outside the box, stay put
            there = log_likelihood(proposal, shown)
            if np.log(rng.random()) < there - here:
                w, here = proposal, there
        visited.append(w)
    return np.array(visited)


by_hand = walk(demo, 6000, np.random.default_rng(seed))[1000:]

# %% [markdown]
# Every proposal means solving the MDP again. The library's version starts each solution from the
# last policy, which is where the name comes from. It also runs several chains, and goes on until
# they agree. Given `step` and a `likelihood` with its numbers, it is the walk that we just wrote.

# %%
policy_walk = partial(pb.irl.policy_walk, world, likelihood=model, step=step, seed=seed, warn=False)
posterior = policy_walk(demo)
book.save(posterior.summary(), "posterior.csv")
posterior

# %% [markdown]
# The **MAP** is the single most probable point. **R-hat** compares the chains with each other, and
# is near 1 when they agree. **ESS**, the effective sample size, is the number of independent draws
# that would say as much. A run that fails either check says that it has not converged. `times met`
# counts the tutor's visits to each feature.
#
# Single steps explore slowly, and can be trapped where every neighbour is worse. So by default the
# library warms up on a flattened posterior, and mixes in longer moves that it learns from the
# points already visited (after ter Braak and Vrugt). Each colour below is one chain.

# %%
plain = policy_walk(demo, iterations=4000, moves="plain", warmup=0)
mixed = policy_walk(demo, iterations=4000)
runs = {"single steps, no warm-up": plain, "the library's moves": mixed}
book.figure(
    plots.traces(runs, features=names[:3]),
    "traces",
    "The first 1,000 iterations of four chains",
    finding=(mixed.ess.min() > 3 * plain.ess.min(), "Longer moves make the chains mingle sooner"),
)
mixing = {name: [run.rhat.max(), run.ess.min()] for name, run in runs.items()}
book.table(pd.DataFrame(mixing, ["worst R-hat", "least ESS"]).T, "mixing", digits=1)

# %% [markdown]
# ## Is it right?
#
# Chains that agree may still agree on something wrong. A small enough problem lets us settle the
# matter, by solving the MDP at every point of the lattice.

# %%
points = len(posterior.values) ** len(names)
book.needs(
    points * max(world.mdp.states, 100) <= 2e9,
    f"A lattice of {points:,} points is too large to solve. Try a larger `step`.",
)
exact = pb.irl.exact_posterior(world, demo, likelihood=model, step=step)
gap = np.abs(posterior.mean - exact.mean).max()
book.figure(
    plots.marginals(posterior, exact=exact, truth=true),
    "marginals",
    "PolicyWalk's samples beside the exact posterior",
    finding=(gap < 0.04, "PolicyWalk's samples match the exact posterior"),
)

# %%
means = {"exact": exact.mean, "PolicyWalk": posterior.mean, "our few lines": by_hand.mean(axis=0)}
book.table(pd.DataFrame(means, index=names).T.rename_axis("mean weight"), "means")
book.say(
    f"Over all {points:,} points, PolicyWalk's means are off by at most {gap:.3f}. Our own few "
    "lines, with one short chain of single steps, are off by up to "
    f"{np.abs(means['our few lines'] - exact.mean).max():.2f}."
)

# %% [markdown]
# The same should hold for any prior. A Gaussian expects small weights, a U-shaped Beta expects
# large ones, and a mixture allows both. We check each on a lattice half as fine, so the means need
# not be those above.

# %%
small, large = pb.irl.Gaussian(std=0.5), pb.irl.Beta(0.5, 0.5)
priors = {"uniform": pb.irl.Uniform(), "Gaussian": small, "Beta": large}
priors["mixture"] = pb.irl.Mixture([small, large])
checks = pd.DataFrame(columns=[*exact.feature_names, "PolicyWalk's error"], dtype=float)
for name, prior in priors.items():
    coarse = {"prior": prior, "step": min(2 * step, 1)}
    wanted = pb.irl.exact_posterior(world, demo, likelihood=model, **coarse).mean
    found = policy_walk(demo, iterations=30_000, **coarse).mean
    checks.loc[name] = [*wanted, np.abs(found - wanted).max()]
book.table(checks.rename_axis("exact mean"), "priors", digits=3)

# %% [markdown]
# A last test asks whether the intervals mean what they say. We draw a reward from the prior, let a
# tutor act on it just as the likelihood supposes, and infer it back. A 90% interval ends on lattice
# points, so it holds a little more than 90% of the posterior. The truth should fall inside it
# exactly as often as that.


# %%
def coverage(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    w = pb.irl.Uniform().sample(1, len(true), step, seed=rng)[0]
    shown = pb.irl.Tutor(world, w, likelihood=model).demonstrate(start, observations, seed=rng)
    belief = policy_walk(shown, chains=8, warmup=300, iterations=500, seed=rng)
    low, high = belief.interval(0.9).T
    held = (belief.samples >= low) & (belief.samples <= high)
    return {"claimed": held.mean(), "covered": np.mean((low <= w) & (w <= high))}


calibration = pb.sweep(coverage, seeds=range(seed, seed + trials))
book.save(calibration, "calibration.csv")

# %%
book.needs(trials > 1, "An interval for the coverage needs at least two `trials`.")
claimed, covered = calibration[["claimed", "covered"]].mean()
least, most = pb.intervals.mean_interval(calibration["covered"])
book.say(
    f"Over {trials} tutors the intervals claim {claimed:.1%}, and cover the truth {covered:.1%} of "
    f"the time (95% interval {least:.1%} to {most:.1%})."
)

# %% [markdown]
# ## What we learnt about the tutor
#
# The point of a reward is the behaviour that it implies. Where does the policy of the posterior
# mean agree with the tutor's?

# %%
agrees = world.policy(posterior.mean) == tutor.policy
on_route, overall = agrees[demo.states].mean(), agrees[open_cells].mean()
figure, (left, right) = pb.plots.style.panels(1, 2, height=4.1)
plots.policy(world, true, ax=left).set_title("the tutor's")
plots.policy(world, posterior.mean, against=true, ax=right).set_title("ours (orange differs)")
finding = on_route >= 0.9 > overall, "We follow the tutor along its route, and err away from it"
book.figure(figure, "recovered_policy", "The true and the recovered policy", finding=finding)

# %% [markdown]
# The **policy loss** counts the demonstrated actions that a reward's optimal policy would not have
# taken. Even the true reward loses the tutor's mistakes.

# %%
guesses = pb.irl.Uniform().sample(500, len(names), step, seed=seed)
rewards = {"true reward": true, "MAP": posterior.map, "posterior mean": posterior.mean}
scores = pd.DataFrame(columns=["policy loss", "share of cells that agree"], dtype=float)
for name, w in (rewards | {"random guesses": guesses}).items():
    alike = (world.policy(w) == tutor.policy)[..., open_cells]
    scores.loc[name] = np.mean(pb.irl.policy_loss(world, w, demo)), alike.mean()
book.table(scores, "losses")

# %% [markdown]
# ## What no demonstration like this can tell us
#
# **The scale.** Halving every weight halves every value, and so changes no choice. The evidence is
# about ratios, so the posterior lies in a wedge that opens from the origin. Near the origin the
# wedge is too thin to hold a lattice point, and the gaps in $Q$ are too small for our confidence.
# Both are our own choices, and no evidence about the tutor.
#
# **Features that the tutor never had to weigh.** If it keeps clear of something, we learn that it
# does not like it. How much it dislikes it stays open.

# %%
assert (world.policy(true / 2) == world.policy(true)).all()
known = posterior.summary()[["times met", "5%", "95%"]]
known["P(weight ≤ 0)"] = (posterior.samples <= 0).mean(axis=(0, 1))
book.table(known, "identified")
vaguest = known.iloc[np.argsort(-posterior.std, kind="stable")[:2]]
only_a_sign = (vaguest["P(weight ≤ 0)"] > 0.95) & (vaguest["95%"] - vaguest["5%"] >= 0.75)

# %%
book.needs(len(names) > 1, "A joint distribution needs two features.")
surest = [names[i] for i in np.sort(np.argsort(posterior.std, kind="stable")[:2])]
figure, (left, right) = pb.plots.style.panels(1, 2, height=3.5)
plots.joint(posterior, *surest, truth=true, ax=left)
plots.joint(posterior, *vaguest.index, truth=true, ax=right)
book.figure(
    figure,
    "unidentified",
    "The two best known weights, and the two least known",
    finding=(only_a_sign, f"Of {' and '.join(vaguest.index)} we know little more than the sign"),
)

# %% [markdown]
# To learn more, we must see the tutor somewhere that makes it choose. Here we add a demonstration
# from each open corner of the map.

# %%
corners = [(x, y) for x in (0, world.shape[0] - 1) for y in (0, world.shape[1] - 1)]
corners = [cell for cell in corners if not (world.terminal[cell] or world.walls[cell])]
more = [tutor.demonstrate(cell, observations, seed=[seed, *cell]) for cell in corners]
wider_view = policy_walk([demo, *more])
narrower = wider_view.std.mean() < 0.8 * posterior.std.mean()
book.figure(
    plots.marginals(wider_view, truth=true),
    "more_demonstrations",
    "The posterior, with demonstrations from the corners too",
    finding=(narrower, "Demonstrations from other places narrow the posterior"),
)
spreads = {"one demonstration": posterior.std, "and the corners": wider_view.std}
book.table(pd.DataFrame(spreads, index=names).T.rename_axis("standard deviation"), "spreads")

# %% [markdown]
# ## Your turn
#
# In JupyterLab you can be the tutor. Choose what a click does, and click cells to place yourself or
# to paint the map. Then move with the arrows, and watch your reward being inferred. Nobody knows
# how careful you are, so the game learns that too, as in chapter 12, and scales every reward so
# that its largest weight is 1 or −1. Can you build a map on which a few moves show which of two
# hazards you fear more?
#
# Afterwards `game.world`, `game.demonstrations` and `game.posterior` are yours to use in any cell,
# and `print(game.code())` gives Python that makes them again.

# %% tags=["nbval-ignore-output"]
book.needs(world.walls.size <= 400, "The game needs a map of at most 400 cells.")
game = plots.TutorGame(world)
game

# %% [markdown]
# ## What we found

# %%
book.claim(
    [gap < 0.04, checks["PolicyWalk's error"] < 0.04],
    "PolicyWalk samples the right posterior: it matches exact enumeration under all four priors.",
)

# %%
calibrated = claimed - 0.05 < least <= claimed <= most
book.claim(calibrated, "Its intervals cover the truth as often as they claim.")

# %%
book.claim(
    on_route >= 0.9,
    f"One demonstration is enough to imitate the tutor along its route, where we agree with "
    f"{on_route:.0%} of its policy. Over the whole map we agree with {overall:.0%}.",
)
book.claim(
    only_a_sign,
    "It is far from enough to know the weights. The scale is never identified, and a feature that "
    "the tutor only avoids gives up little more than its sign.",
)

# %% [markdown]
# That was one demonstration. Chapter 6 repeats the experiment over many, and asks what makes the
# inference better or worse. Chapter 12 asks what happens when the tutor is not what we supposed.
#
# ## Exercises
#
# **1.** Under the zero reward every action is optimal, so it is consistent with any demonstration.
# Why does that not make it the most probable?
#
# <details><summary>Answer</summary>
#
# The likelihood is normalised in each state. A reward that allows all four actions gives the
# observed one a probability of 1/4, while a reward that singles it out gives it nearly 1. The cell
# below shows how that adds up.
#
# </details>

# %%
zero, best = log_likelihood(np.zeros(len(names)), demo), log_likelihood(posterior.map, demo)
assert np.isclose(zero, observations * np.log(1 / 4))
book.say(f"Log likelihood: {zero:z.1f} at zero, {best:z.1f} at the MAP.")

# %% [markdown]
# **2.** Suppose we are told which feature is the worst thing on the map. Put that in the prior with
# `restricted`, which keeps the weights with $A w \ge 0$. What happens to that feature's interval?
#
# <details><summary>Answer</summary>
#
# Each row of $A$ says that one other weight, minus the worst, is at least zero. The worst must now
# lie below everything that the tutor was seen to avoid, which pushes its interval towards −1.
#
# </details>

# %%
rows, worst = np.eye(len(names)), true.argmin()
informed = policy_walk(demo, prior=pb.irl.Uniform().restricted(rows - rows[worst]))
before, after = posterior.interval()[worst], informed.interval()[worst]
book.say(f"The 90% interval of {names[worst]} was {before.tolist()}, and is now {after.tolist()}.")

# %% [markdown]
# **3.** In `walk`, a proposal outside the box counts as an iteration spent staying put. What would
# go wrong if we drew another proposal instead?
#
# <details><summary>Answer</summary>
#
# The proposals would no longer be symmetric. A point on the edge has fewer neighbours, so each of
# them would be proposed from it more often than it is proposed from them. The walk would then visit
# every point in proportion to its posterior *times its number of neighbours*, and under-sample the
# edges, which is just where a weight of 1 lies.
#
# </details>

# %% [markdown]
# # 12. What if the tutor is not what we supposed?
#
# Chapter 5 told the inference how good the tutor was: exact, apart from rare blunders. That was
# true, because we had built the tutor ourselves. People, animals and trained agents come with no
# such label. They dither between choices that are nearly as good, and some like to keep their
# options open.
#
# A posterior is only as right as its model of the tutor. This chapter shows how wrong it can be,
# and then what to do: **learn** the tutor, **check** the model against the choices, and **act**
# with care on whatever is still unknown.

# %%
from functools import partial

import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
map_name: str = "default"  # a built-in map, or the path of one
weights: str = "1, -1, -0.2, -0.4, -0.6"  # the tutor's true weights, one for each feature
confidence: float = 10.0  # how sharply the tutor tells values apart
softness: float = 1.0  # from 0 to 1: how much it values keeping its options open
choices: int = 3000  # how many of its choices we watch
forgotten: str = "mountain"  # the feature that we leave out of the model, to test the check
strolls: int = 40  # walks of ten steps behind the reward map; 0 leaves it out
risk: float = 0.95  # the cautious policy plans for the worst 1 - risk of the posterior
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("12_imperfect_tutors", globals())
plots = pb.plots.irl
infer = partial(pb.irl.infer, seed=seed, warn=False)  # the figures say whether a run converged

# %% [markdown]
# ## A family of tutors
#
# Three numbers describe most of the tutors in the literature. The **confidence** $c$ says how
# sharply the tutor prefers a better action, and the **lapse** rate $\ell$ how often it picks one of
# the four blindly:
#
# $$P(a \mid s) = (1 - \ell)\, \frac{e^{c\, Q(s, a)}}{\sum_b e^{c\, Q(s, b)}} + \frac{\ell}{4}.$$
#
# The **softness** says how it plans. Its values are
#
# $$V(s) = t \log \sum_a e^{Q(s, a) / t}, \qquad t = \frac{\text{softness}}{c}.$$
#
# At softness 0 that is the plain maximum: the *Boltzmann* tutor plans perfectly, and only acts
# noisily. At softness 1 it is the *maximum-entropy* tutor of Ziebart and others, for whom a cell
# with several good actions is worth more than a cell with one. Here is our tutor beside the one
# that chapter 5 supposed. They want exactly the same things.

# %%
world = pb.irl.GridWorld.load(map_name)
names, open_cells = list(world.feature_names), np.flatnonzero(~world.mdp.terminal)
book.needs(len(weights.split(",")) == len(names), f"Give `weights` {len(names)} numbers.")
true = np.array(weights.split(","), dtype=float)
exact = pb.irl.Boltzmann(1000, lapse=0.06)
tutor = pb.irl.Tutor(world, true, likelihood=pb.irl.Boltzmann(confidence, softness=softness))

# %%
figure, (left, right) = pb.plots.style.panels(1, 2, height=4.1)
supposed = world.action_probabilities(true, exact)
plots.stochastic_policy(world, supposed, ax=left).set_title("the tutor that we suppose")
plots.stochastic_policy(world, tutor.probabilities, ax=right).set_title("the tutor that we have")
book.figure(figure, "two_tutors", "One reward, two tutors: an arrow is as long as its chance")

# %% [markdown]
# ## The confident wrong answer
#
# We watch the tutor on short walks from all over the map, and infer its reward as if it were the
# exact one. Choices show only the weights' ratios, so to judge a posterior we scale each draw, and
# the truth, until the largest weight is 1 or −1.


# %%
def watch(tutor: pb.irl.Tutor, count: int, seed: int = seed) -> list[pb.irl.Demonstration]:
    rng = np.random.default_rng(seed)
    lengths = np.diff([*range(0, count, 10), count])
    return [tutor.demonstrate(rng.choice(open_cells), steps, rng) for steps in lengths]


def scaled(w: np.ndarray) -> np.ndarray:
    return w / np.abs(w).max(axis=-1, keepdims=True).clip(1e-12)


def judge(posterior: pb.irl.Posterior) -> pd.DataFrame:
    low, high = np.quantile(scaled(posterior.draw(4000)), [0.05, 0.95], axis=0)
    table = pd.DataFrame({"true": scaled(true), "5%": low, "95%": high}, names)
    return table.assign(**{"holds the truth": table["true"].between(low, high)})


# %%
book.needs(choices > 0, "There is nothing to infer from without `choices`.")
demos = watch(tutor, choices)
assumed = infer(world, demos, likelihood=exact, iterations=2000)
wrong = judge(assumed)
off = (wrong["true"] - wrong["true"].clip(wrong["5%"], wrong["95%"])).abs()
misled = assumed.converged and off.max() > max(0.3, 2 * (wrong["95%"] - wrong["5%"])[off.idxmax()])
book.table(wrong, "assumed")

# %%
ax = pb.plots.style.axes(None, height=1.2 + 0.45 * len(names))
ax.barh(names, wrong["95%"] - wrong["5%"], 0.4, wrong["5%"], label="90% interval")
ax.scatter(wrong["true"], names, 400, "C1", marker="|", label="true weight")
ax.set(xlabel="scaled weight", xlim=(-1.1, 1.1), ylim=(len(names) - 0.5, -0.5))
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
finding = misled, "The chains converge, on the wrong answer"
book.figure(ax, "assumed", "The posterior, if the tutor is taken to be exact", finding=finding)

# %%
truth, low, high, _ = wrong.loc[off.idxmax()]
book.claim(
    misled,
    f"The chains have converged, and are sure that the weight of {off.idxmax()} is between "
    f"{low:z.2f} and {high:z.2f}. It is {truth:z.2f}.",
)

# %% [markdown]
# How can that happen? A soft tutor gains a little from every step on which it has a choice, and a
# terminal cell puts an end to that. So it may hang back from a prize that it does want. An exact
# tutor would hang back for one reason only: that the prize is not worth much. Longer chains would
# not help, and more choices would only narrow the intervals around the wrong place.
#
# ## The cure: learn the tutor
#
# We do not know the three numbers, so they belong in the posterior, beside the weights. That is
# what `pb.irl.infer` does when it is given no likelihood. The choices are the same as before.

# %%
learned = infer(world, demos)
better = judge(learned)
cured = better["holds the truth"].sum() > wrong["holds the truth"].sum()
book.figure(
    plots.marginals(learned, truth=true),
    "learned",
    "The posterior, with the tutor learned too",
    finding=(cured, "With the tutor learned, the posterior makes room for the truth"),
)
book.table(better, "learned")

# %% [markdown]
# The posterior also says what kind of tutor it saw. We try it on two more, with the same reward.
# Each entry is a median and a 90% interval. Confidence is measured for the scaled weights.

# %%
kinds = {"Boltzmann": pb.irl.Boltzmann(10), "blundering": pb.irl.Boltzmann(1000, lapse=0.2)}
seen = {name: watch(pb.irl.Tutor(world, true, likelihood=kinds[name]), choices) for name in kinds}
beliefs = {"ours": learned} | {name: infer(world, shown) for name, shown in seen.items()}
kinds["ours"] = tutor.likelihood
portraits = pd.concat({name: belief.tutor for name, belief in beliefs.items()}, names=["kind"])
portraits.insert(0, "true", [getattr(kinds[kind], number) for kind, number in portraits.index])
portraits.loc[pd.IndexSlice[:, "confidence"], "true"] *= np.abs(true).max()
book.table(portraits, "tutors")

# %%
median = portraits["median"]
book.claim(
    [
        median["ours", "softness"] > 0.7 > 0.3 > median["Boltzmann", "softness"],
        median["blundering", "lapse"] > 0.15 > 0.05 > median["Boltzmann", "lapse"],
    ],
    "The choices alone tell the three apart: one plans softly, one only acts noisily, and one "
    "is sharp but often blunders.",
)

# %% [markdown]
# ## The check that catches a wrong model
#
# Three numbers cannot mend every mistake. The tutor may care about something that is not among our
# features at all. We need a test that does not rely on knowing the truth.
#
# A **posterior predictive check** lets each draw of the posterior make its own choices, in the
# cells where the tutor made its. If the real choices are stranger than nearly all of the simulated
# ones, the model could not have made them, and `posterior.fits` is false. To try it, we forget a
# feature. We also score each model on fresh walks, by the mean $\log_2$ of the chance that it
# gives each choice: guessing scores −2, and higher is better.

# %%
book.needs(forgotten in names and len(names) > 1, "Make `forgotten` one of several features.")
kept = [name for name in names if name != forgotten]
layout = {"walls": world.walls, "terminal": world.terminal, "slip": world.slip}
fewer = world.cell_features[..., np.isin(names, kept)]
blind = pb.irl.GridWorld(fewer, kept, discount=world.mdp.discount, **layout)
models = {"taken to be exact": assumed, f"learned, without {forgotten}": infer(blind, demos)}
models["learned"] = learned
fresh = [list(walk) for walk in watch(tutor, 1000, seed + 1)]
rows = [(m.converged, m.fit.p_value, m.fits, m.score(fresh)) for m in models.values()]
checks = pd.DataFrame(rows, list(models), ["converged", "p", "fits", "bits on fresh walks"])
book.table(checks, "checks")

# %% [markdown]
# The check also says *where* the model fails, in `posterior.fit.states`. A cell's **excess
# deviance** is how much more surprising its real choices are than its simulated ones.

# %%
excess = models[f"learned, without {forgotten}"].fit.states.set_index("state")["excess deviance"]
worst = world.cells([world.state_index(cell) for cell in excess.index[:3]])
missing = np.argwhere(world.cell_features[..., names.index(forgotten)])
near = [(np.abs(missing - cell).sum(axis=1) <= 1).any() for cell in worst]
figure, (left, right) = pb.plots.style.panels(1, 2, height=4.1)
plots.world_map(world, legend=False, ax=left)
plots.cell_heatmap(world, excess, label="excess deviance", ax=right)
finding = near, f"The worst cells are on or beside the forgotten {forgotten}"
book.figure(figure, "misfit", f"Where the model without {forgotten} fails", finding=finding)

# %% [markdown]
# Passing the check does not prove a model right, since a few choices can refute very little. To
# compare sets of features when there are no fresh walks to be had, `pb.irl.held_out` scores them
# by cross-validation.
#
# ## A reward map, with its uncertainty
#
# With no idea what the features are, we can give every cell a reward of its own. Below, a visitor
# strolls in a garden, always from the bottom left corner. It likes flowers and dislikes puddles,
# but the inference is told of neither.
#
# Left to itself, `infer` would meet this many unknowns by following the posterior's gradient, with
# the No-U-Turn Sampler of Hoffman and Gelman. So small a garden can still be walked, which gives
# the same draws on every computer. Nothing ends a stroll, so adding one constant to every reward
# would change no choice. The posterior says so, and we draw each reward relative to the map's mean.

# %%
book.needs(strolls > 0, "The reward map needs some `strolls`.")
garden = pb.irl.GridWorld.parse("""
features: f flowers, p puddle
.  .  .  #  .  p
.  f  .  #  f  .
.  .  p  #  .  .
@  .  .  .  .  p
""")
visitor = pb.irl.Tutor(garden, [1, -1], likelihood=pb.irl.Boltzmann(2, softness=1))
walks = [visitor.demonstrate(steps=10, seed=[seed, n]) for n in range(strolls)]
cells = garden.reward_per_state()
mapped = infer(cells, walks, sampler="walk", iterations=3000)
book.say(f"The choices leave open: {'; '.join(mapped.open_directions.index)}.")

# %%
rewards = garden.cell_features[~garden.walls] @ visitor.weights
relative = mapped.samples - mapped.samples.mean(axis=2, keepdims=True)
doubt, visits = relative.std(axis=(0, 1)), mapped.summary()["times met"].to_numpy()
often = visits >= np.median(visits)
surer = doubt[often].mean() < 0.85 * doubt[visits <= np.quantile(visits, 0.25)].mean()
book.figure(
    plots.reward_map(cells, mapped, truth=rewards, relative=True),
    "reward_map",
    "A reward for every cell",
    finding=(surer, "The map is surest where the visitor went"),
)

# %% [markdown]
# Read the middle panel with the right one. A pale cell with a wide interval is not known to be
# dull: it is simply not known.
#
# ## A policy that avoids what the tutor never showed
#
# That difference matters once we act. A tutor shows us the way across a yard that has nettles but
# no lava. Then we are sent into a field that has both.

# %%
legend = "features: g goal, l lava, n nettles\n"
yard = pb.irl.GridWorld.parse(legend + ". . n . .\n. n . . .\n@ . . n g!")
field = pb.irl.GridWorld.parse(legend + ". . . . . .\n. . n n . .\n. # # # # .\n@ . l l . g!")
guide = pb.irl.Tutor(yard, {"goal": 1, "lava": -1, "nettles": -0.3})
belief = infer(yard, guide.demonstrate(steps=100, seed=seed))
figure, (left, right) = pb.plots.style.panels(1, 2, height=2.9)
plots.world_map(yard, legend=False, ax=left).set_title("the yard, where we watched")
plots.world_map(field, ax=right).set_title("the field, where we must act")
book.figure(figure, "yard_and_field", "The tutor never met lava")
book.table(belief.summary()[["mean", "5%", "95%", "times met"]], "lava", digits=1)

# %% [markdown]
# Lava is as likely to be delightful as deadly, so its mean weight is about zero. The policy that is
# best on average is the best policy for the mean, and treats lava as bare ground.
#
# A cautious policy instead makes the most of the *worst* cases: it maximises its mean value over
# the worst 1 − `risk` of the posterior, the **conditional value at risk**. Brown, Niekum and
# Petrik showed that a linear program finds it, and called the method BROIL.

# %%
policies = {"best on average": belief.policy(field), "cautious": belief.policy(field, risk=risk)}
draws, outcomes = belief.draw(2000), {}
for name, policy in policies.items():
    met = policy[field.start] @ field.successor_features(policy)[field.start]
    values = np.sort(draws @ met)
    outcomes[name] = met[1], values.mean(), values[:100].mean(), met @ guide.weights
outcomes = pd.DataFrame(outcomes, ["steps in lava", "mean value", "worst 5%", "true value"]).T

# %%
bold, careful = outcomes.loc["best on average"], outcomes.loc["cautious"]
detour = careful["steps in lava"] < 0.1 * bold["steps in lava"] and careful["true value"] > 0
figure, panels = pb.plots.style.panels(1, 2, height=2.9)
for ax, (name, policy) in zip(panels, policies.items(), strict=True):
    plots.stochastic_policy(field, policy, ax=ax).set_title(name)
finding = detour, "The cautious policy takes the long way round"
book.figure(figure, "cautious", "Two policies from one posterior", finding=finding)
book.table(outcomes, "cautious")

# %% [markdown]
# Steps are discounted, like rewards. The last column uses the tutor's true weights, which neither
# policy knew.
#
# ## Have we seen enough?
#
# Each draw of the posterior says how much value a policy loses against the best policy for that
# draw. The loss that 95% of the draws stay under is a **bound** that needs no knowledge of the
# truth (after Brown and Niekum). When it is small enough, we can stop watching. Back on the first
# map, we bound the loss of the policy that is best on average, and then peek at its true loss.

# %%
stages = {count: infer(world, watch(tutor, count)) for count in (30, 300) if count < choices}
losses = pd.DataFrame(columns=["95% bound", "true loss"], dtype=float).rename_axis("choices")
for count, posterior in (stages | {choices: learned}).items():
    lost = pb.irl.value_loss(world, posterior.mean, scaled(true), world.start)
    losses.loc[count] = posterior.loss_bound(world, posterior.policy(world)), lost
book.table(losses, "bounds")

# %% [markdown]
# ## What we found

# %%
book.claim(
    [misled, cured],
    "Under a wrong model of the tutor, the chains converge and the answer is wrong. "
    "Learning the tutor takes the intervals that hold the truth from "
    f"{wrong['holds the truth'].sum()} to {better['holds the truth'].sum()} of {len(names)}.",
)

# %%
book.claim(
    checks["fits"].tolist() == [False, False, True],
    "The predictive check needs no ground truth. It rejects both the wrong tutor and the missing "
    "feature, and passes the right model.",
)

# %%
book.claim(
    [mapped.converged, surer],
    "Every cell can have a reward of its own, but we learn most where the tutor has been.",
)

# %%
book.claim(
    detour,
    f"Caution costs {bold['mean value'] - careful['mean value']:z.2f} of value on average, and "
    f"gains {careful['worst 5%'] - bold['worst 5%']:z.2f} in the worst 5% of cases.",
)

# %%
bounds = losses["95% bound"]
book.claim(
    [(losses["true loss"] <= bounds).all(), bounds.iloc[-1] < bounds.iloc[0]],
    "The bound on the loss stays above the true loss, and tightens as we watch more.",
)

# %% [markdown]
# Each of these was one run. The manual's page on [inverse RL](../docs/irl.md) measures coverage
# over many tutors, and tries the method on real mice.
#
# ## Exercises
#
# **1.** Half of a log comes from one person, and half from another who wants the opposite. Can a
# learned tutor explain that as one noisy person?
#
# <details><summary>Answer</summary>
#
# It will try, with a low confidence or many lapses. But lapses fall evenly on all four actions,
# while two decided people split a cell's choices between just two. With enough choices the check
# sees that, as the cell below tries. The remedy is a posterior for each person.
#
# </details>

# %%
people = [pb.irl.Tutor(world, w) for w in (true, -true)]
pooled = infer(world, [walk for person in people for walk in watch(person, choices // 2)])
book.claim(not pooled.fits, "The check rejects the model of one tutor for two people.")

# %% [markdown]
# **2.** Set `softness = 0` and run the chapter again. Is it still harmful to take the tutor for an
# exact one?
#
# <details><summary>Answer</summary>
#
# Far less. Multiplying every weight by a small number has the same effect as lowering the
# confidence, so the exact model can pass for a Boltzmann tutor by shrinking all its weights towards
# zero. Their sizes then mean nothing, but their ratios come out about right. No such trick can
# imitate softness.
#
# </details>
#
# **3.** Would `belief.loss_bound(field, ...)` be small for the cautious policy?
#
# <details><summary>Answer</summary>
#
# No. In about half of the draws lava is pleasant, and the best policy then basks in it for ever.
# Against that, the long way round loses a great deal. Caution protects the *value* from being low.
# Only more evidence, here about lava, can make the *loss* small.
#
# </details>

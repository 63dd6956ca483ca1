# %% [markdown]
# # 14. What happens to the routes while PPO trains?
#
# A task has four routes, and all pay the same. A learning curve will tell us when an agent has
# found *a* route. It cannot tell us what became of the other three. Here we train PPO (Schulman and
# others, 2017) with Stable-Baselines3, and count its routes as it learns. Does an entropy bonus,
# the usual remedy for a policy that settles too soon, keep them open? Then we clone a pilot who has
# several routes, and ask which of them survive the copying.
#
# This chapter needs the `deep` extra, and `make deep` builds it in a few minutes. PyTorch rounds
# differently on different processors, so your digits may differ from ours.

# %%
import gymnasium as gym
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

import pacbook as pb

# %% tags=["parameters"]
bonuses: list[float] = [0.0, 0.03, 0.3]  # PPO's entropy coefficients
seeds: int = 8  # training runs for each bonus
updates: int = 33  # of PPO, each on 2,048 new steps
episodes: int = 384  # played at each count of the routes
sigma: float = 0.35  # the resolution; the two gates of a wall are 1.2 apart
demonstrations: int = 300  # flights that the clones learn from
batches: int = 3000  # of 256 steps, in cloning
seed: int = 0  # training runs count on from it
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("14_deep_agents", globals())
torch.set_num_threads(1)  # for networks this small, more threads only get in each other's way
REPEATS = 4
played = REPEATS * max(episodes // REPEATS, 1)

# %% [markdown]
# ## A slalom with four routes
#
# A glider drifts to the right at a steady speed, and can only climb or dive. It meets three walls.
# The first has a high gate and a low one, the second one gate in the middle, and the third two
# again. Each gate pays 1, and hitting a wall ends the flight. The start and the wind are a little
# random. The course is its own mirror image, so no route is better than another.

# %%
GATES = {6: (-0.6, 0.6), 12: (0.0,), 18: (-0.6, 0.6)}  # the step of each wall: its gates' heights
HALF_GATE, CLIMB = 0.3, 0.25


class Slalom(gym.Env):
    """Observes (x, y). The action is the rate of climb, from -1 to 1."""

    observation_space = gym.spaces.Box(-10, 10, (2,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.time, self.y = 0, self.np_random.normal(0, 0.03)
        return np.float32([0, self.y]), {}

    def step(self, action: np.ndarray) -> tuple:
        self.time += 1
        self.y += CLIMB * min(max(float(action[0]), -1), 1) + self.np_random.normal(0, 0.02)
        through = any(abs(self.y - gate) < HALF_GATE for gate in GATES.get(self.time, ()))
        won, crashed = through and self.time == max(GATES), self.time in GATES and not through
        info = {"is_success": won} if won or crashed else {}
        return np.float32([self.time / 6, self.y]), float(through), won or crashed, False, info


# %% [markdown]
# On this course we can name a flight's route by its gates, which gives us an answer to check the
# scores against. So we begin with a scripted pilot. It draws a route at the start of each flight,
# and steers for one gate after another, with a slightly unsteady hand.

# %%
ROUTES = ["high, high", "high, low", "low, high", "low, low"]


def route_of(flight: np.ndarray) -> str:
    if len(flight) <= max(GATES):
        return "crashed"
    return ", ".join("high" if flight[wall, 1] > 0 else "low" for wall in (6, 18))


class Pilot:
    def __init__(self, shares: list[float]) -> None:
        self.shares, self.rng = shares, np.random.default_rng([seed, 14])

    def __call__(self, observation: np.ndarray) -> np.ndarray:
        time, y = round(6 * float(observation[0])), observation[1]
        if time == 0:
            first, last = self.rng.choice(ROUTES, p=self.shares).split(", ")
            self.aims = [GATES[6][first == "high"], 0, GATES[18][last == "high"]]
        climb = (self.aims[time // 6] - y) / (6 - time % 6) / CLIMB
        return np.float32([climb + self.rng.normal(0, 0.08)])


# %% tags=["hide-input"]
def on_course(drawing: object) -> object:
    """Draws the walls into each panel of a plot of flights."""
    for ax in drawing.figure.axes:
        for time, gates in GATES.items():
            edges = [-1.3, *(gate + side * HALF_GATE for gate in gates for side in (-1, 1)), 1.3]
            ax.vlines(
                [time / 6] * (len(gates) + 1), edges[::2], edges[1::2], pb.plots.style.WALL, lw=3
            )
        ax.set(xlim=(-0.1, 3.15), ylim=(-1.3, 1.3))
    return drawing


def flights(sets: dict[str, pb.Trajectories]) -> object:
    return on_course(pb.plots.data.bundles(sets, labels=("x", "y")))


# %%
even = pb.rollout(Slalom(), Pilot([0.25] * 4), played, seed, repeats=REPEATS)
known = pb.compare({"pilot": even}, route_sigma=sigma).loc["pilot"]
book.figure(flights({"the pilot": even}), "course", "Four routes through three walls")
book.claim(
    [3.6 < known["route score"] < 4.2, 3.2 < known["choice"] < 5],
    f"At a sigma of {sigma:g} the route score is {known['route score']:.1f}, as it should be. Its "
    f"`choice`, from flying each start and wind {REPEATS} times, is {known['choice']:.1f}: the "
    "variety is the pilot's own.",
)

# %% [markdown]
# ## Counting routes while PPO learns
#
# The callback is the part to copy. It plays in envs of its own, and `pb.rollout` puts PyTorch's
# random state back afterwards, so training goes exactly as it would have gone unwatched. It scores
# only the flights that finish, because a new way to crash is not a route. And it keeps to one
# `sigma`, so that the counts are on one scale from first to last.


# %%
class CountRoutes(BaseCallback):
    def __init__(self, envs: DummyVecEnv, every: int) -> None:
        super().__init__()
        self.envs, self.every, self.rows = envs, every, []

    def count(self) -> None:
        runs = pb.rollout(self.envs, self.model, played, seed, repeats=REPEATS)
        routes = (
            pb.route_score(runs[runs.wins], sigma=sigma).score if runs.wins.sum() >= 10 else None
        )
        row = {"steps": self.model.num_timesteps, "return": runs.returns.mean(), "routes": routes}
        self.rows.append(row | {"runs": runs})

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps % self.every == 0:
            self.count()

    def _on_training_end(self) -> None:
        self.count()

    def _on_step(self) -> bool:
        return True


# %%
def train(bonus: float, seed: int) -> list[dict]:
    torch.set_num_threads(1)  # again, since each run may have a process of its own
    settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 6, "learning_rate": 3e-3}
    settings |= {"policy_kwargs": {"net_arch": [32, 32]}, "device": "cpu"}
    model = PPO("MlpPolicy", DummyVecEnv([Slalom] * 64), ent_coef=bonus, seed=seed, **settings)
    watch = CountRoutes(DummyVecEnv([Slalom] * 64), every=3 * 2048)
    model.learn(updates * 2048, watch)
    watch.rows[-1]["action noise"] = model.policy.log_std.exp().item()
    return watch.rows


history = pb.sweep(train, bonus=bonuses, seeds=range(seed, seed + seeds))
history["routes"] = history["routes"].astype(float)
book.save(history.drop(columns="runs"), "history.csv")

# %%
last = history[history["steps"] == history["steps"].max()]
means = history.groupby(["bonus", "steps"])[["return", "routes"]].mean()
before, after = means.groupby("bonus").first(), means.groupby("bonus").last()
least, most = min(bonuses), max(bonuses)

# %%
figure, (left, right) = pb.plots.style.panels(1, 2)
shown = history.assign(**{"thousand steps": history["steps"] / 1000})
shown["bonus"] = shown["bonus"].map("bonus {:g}".format)
pb.plots.charts.curve(shown, "thousand steps", "return", "bonus", ax=left)
pb.plots.charts.curve(shown, "thousand steps", "routes", "bonus", lines={"one route": 1}, ax=right)
collapsed = [after["return"] > before["return"] + 1.5, before["routes"] > 2, after["routes"] < 1.5]
book.figure(
    figure,
    "training",
    "Return and routes during training",
    finding=(collapsed, "As the return rises, the routes fall to one"),
)
book.claim(
    collapsed,
    "The untrained policy seldom finishes, but those flights are spread all over the course, and "
    f"score {before['routes'].mean():.1f} routes. Whatever the bonus, the final mean is at most "
    f"{after['routes'].max():.2f}. The bands are 95% intervals over training runs.",
)

# %% [markdown]
# Nothing in PPO's objective prefers four good routes to one. A policy that happens to lean high
# passes the high gate more often, is paid for it, and leans further. Here is one run, at three
# moments.

# %%
one_run = history[(history["bonus"] == least) & (history["seed"] == seed)]
moments = one_run.iloc[sorted({0, len(one_run) // 4, len(one_run) - 1})]
book.figure(
    flights({f"after {row.steps:,} steps": row.runs for row in moments.itertuples()}),
    "one_run",
    f"Flights during one training run, at a bonus of {least:g}",
)

# %% [markdown]
# ## Does an entropy bonus keep the routes open?
#
# A bonus changes how fast PPO learns, so the curves above compare policies of unequal skill. It is
# fairer to ask how many routes are left when each run first earns a return of 2, out of 3.

# %%
book.needs(most > least, "This section compares two bonuses or more.")
halfway = history[history["return"] >= 2].groupby(["bonus", "seed"]).first().groupby("bonus")
effect = pd.DataFrame(
    {
        "steps to a return of 2": halfway["steps"].mean(),
        "routes by then": halfway["routes"].mean(),
        "final return": after["return"],
        "final routes": after["routes"],
        "action noise": last.groupby("bonus")["action noise"].mean(),
    }
)
book.table(effect, "bonuses")
gain = effect.loc[most] / effect.loc[least]
book.claim(
    [gain["steps to a return of 2"] > 1.2, effect["routes by then"] < 2, gain["action noise"] > 3],
    f"The bonus delays the collapse, and it delays the learning with it. At a bonus of {most:g}, "
    f"PPO needs {gain['steps to a return of 2']:.1f} times the steps to earn that return, and by "
    "then most of the routes are gone all the same. What the bonus buys is noise: the standard "
    f"deviation of the actions ends {gain['action noise']:.0f} times as large.",
)

# %% [markdown]
# Noise is all that a bonus asks for. A Gaussian policy's entropy depends on its width alone,
# and is the same whether the flights fork or not. It is even counted before the actions are clipped
# to their range, so width beyond that range is nearly free.
#
# ## One run, or all of them?
#
# Do the runs agree on a route? Here is how many of them end up favouring each.

# %%
taken = last["runs"].map(lambda runs: pd.Series(map(route_of, runs[runs.wins])).value_counts())
favourites = taken.map(lambda counts: counts.index[0] if len(counts) else "none")
book.table(pd.crosstab(last["bonus"], favourites.rename("commonest route")), "favourites")
crossing = favourites.isin(["high, low", "low, high"])
book.claim(
    [favourites.nunique() > 1, crossing.mean() > 0.65],
    f"They differ, though not evenly: {crossing.sum()} of {len(crossing)} runs cross from one "
    "side to the other. Routes that pay the same need not be equally easy to learn, and those two "
    "take one turn fewer.",
)

# %% [markdown]
# If they differ, it matters how they are counted. Given a list of `Trajectories` for a method,
# `compare` scores each training run alone and gives the mean, with an interval over runs. The score
# of all their flights together stands beside it.

# %%
book.needs(seeds > 1, "This section needs two training runs or more.")
book.needs(
    last["runs"].map(lambda runs: runs.wins.sum() >= 20), "This needs 20 wins from each run."
)
methods = {f"bonus {bonus:g}": list(rows["runs"]) for bonus, rows in last.groupby("bonus")}
comparison = pb.diversity.Comparison(methods, route_sigma=sigma)
table = comparison.table
columns = ["win rate", "route score", "choice", "route score pooled"]
book.table(
    table.filter([*columns[:2], "route score low", "route score high", *columns[2:]]), "runs"
)
book.claim(
    [table["route score"] < 1.5, table["route score pooled"].max() > 1.5],
    f"A run averages at most {table['route score'].max():.2f} routes. Pooled, the runs "
    f"score up to {table['route score pooled'].max():.1f}. That variety belongs to the training "
    "seeds, and no policy that we could deploy has it.",
)

# %%
book.needs(
    seeds >= 3 and most > least, "A test needs two bonuses, and three training runs of each."
)
gap = comparison.difference(f"bonus {most:g}", f"bonus {least:g}")
book.claim(
    gap.high < 0.5,
    f"Is PPO more diverse at a bonus of {most:g} than at {least:g}? The difference is "
    f"{gap.difference:.2f} routes (95% interval {gap.low:.2f} to {gap.high:.2f}, p = "
    f"{gap.p_value:.2g}). Whatever the test says of its sign, it is far short of a second route.",
)

# %% [markdown]
# ## Which routes survive cloning?
#
# If reward will not keep the routes, we might show them. Our pilot now has habits: it usually stays
# high, often stays low, and now and then goes from high to low. It never goes from low to high.
#
# We clone it with a small network that gives, for each position, the chance of each of 21 rates of
# climb.

# %%
demos = pb.rollout(Slalom(), Pilot([0.65, 0.05, 0, 0.3]), demonstrations, seed)
RATES = torch.linspace(-1, 1, 21)
seen = torch.tensor(np.concatenate([flight[:-1] for flight in demos]))
chosen = (torch.tensor(np.concatenate(demos.actions)) - RATES).abs().argmin(dim=1)

# %%
torch.manual_seed(seed)
linear, tanh = torch.nn.Linear, torch.nn.Tanh()
network = torch.nn.Sequential(linear(2, 64), tanh, linear(64, 64), tanh, linear(64, len(RATES)))
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, batches)
for batch in torch.randint(len(seen), (batches, 256)):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(seen[batch]), chosen[batch]).backward()
    optimiser.step()
    schedule.step()


# %% [markdown]
# That one network makes three clones. It can take its likeliest action, as a classifier does. It
# can take the mean action, which is what least squares would have learned. Or it can sample.


# %%
def chances(observations: np.ndarray) -> torch.Tensor:
    return network(torch.tensor(observations)).detach().softmax(dim=1)


clones = {
    "likeliest": lambda batch: RATES[chances(batch).argmax(dim=1)].numpy(),
    "mean": lambda batch: (chances(batch) @ RATES).numpy(),
    "sampled": lambda batch: RATES[chances(batch).multinomial(1)].numpy(),
}
envs = DummyVecEnv([Slalom] * 64)
copies = {name: pb.rollout(envs, clone, played, seed + 1) for name, clone in clones.items()}
book.figure(flights(copies), "clones", "Flights of the three clones")

# %% [markdown]
# `overlap` says how well each covers the demonstrations. *Recall* is the share of the
# demonstrations whose route the clone takes. *Precision* is the share of the clone's flights that
# lie on a demonstrated route.

# %%
found = {name: pb.diversity.overlap(runs, demos, sigma=sigma) for name, runs in copies.items()}
rows = {n: [copies[n].wins.mean(), cover.recall, cover.precision] for n, cover in found.items()}
book.table(pd.DataFrame(rows, ["win rate", "recall", "precision"]).T.rename_axis("clone"), "clones")


def routes_that_are(status: str, cover: pb.diversity.Overlap) -> list[str]:
    source = cover.runs if status == "invented" else cover.reference
    typical = cover.table.loc[cover.table["status"] == status, "typical"]
    return list(dict.fromkeys(route_of(source.states[row]) for row in typical))


# %%
greedy = found["likeliest"]
dropped = routes_that_are("dropped", greedy)
drops = [copies["likeliest"].wins.mean() > 0.95, greedy.recall < 0.85, len(dropped) > 0]
book.figure(
    on_course(pb.plots.diversity.overlap(greedy, most=4, labels=("x", "y"))),
    "dropped",
    "The modes of the pilot and of the likeliest-action clone",
    finding=(drops, "Taking the likeliest action drops routes"),
)
book.claim(
    drops,
    f"This clone finishes {copies['likeliest'].wins.mean():.0%} of its flights, so its return "
    f"gives nothing away. Yet its recall is {greedy.recall:.2f}: it has dropped "
    + " and ".join(f"*{route}*" for route in dropped)
    + ".",
)

# %%
sampled = found["sampled"]
invents = [sampled.recall > 0.95, "low, high" in routes_that_are("invented", sampled)]
book.figure(
    on_course(pb.plots.diversity.overlap(sampled, most=4, labels=("x", "y"))),
    "invented",
    "The modes of the pilot and of the sampling clone",
    finding=(invents, "Sampling keeps every route, and invents one"),
)
book.claim(
    invents,
    f"The sampling clone has a recall of {sampled.recall:.2f}, but a precision of "
    f"{sampled.precision:.2f}. It flies *low, high*, which the pilot never did. All routes meet at "
    "the middle gate, and a policy without memory cannot know there which way it came.",
)

# %% [markdown]
# ## Which demonstrations should we keep?
#
# Suppose that we could show a colleague only three flights. `most_diverse` picks one from every
# mode before it repeats any.

# %%
names = np.array([route_of(flight) for flight in demos])
kept = names[pb.diversity.most_diverse(demos, count=3)]
by_chance = np.random.default_rng(seed).choice(names, (10_000, 3))
book.claim(
    len(set(kept)) == 3 == len(set(names)),
    f"It picks *{'*; *'.join(kept)}*. Three flights drawn at random show all three routes "
    f"{np.mean([len(set(draw)) == 3 for draw in by_chance]):.0%} of the time.",
)

# %% [markdown]
# ## What we found

# %%
book.claim(
    collapsed,
    "PPO gave up all routes but one as its return rose, at every entropy bonus that we tried. The "
    "learning curve showed none of this.",
)
book.claim(
    [*drops, *invents],
    "Cloning lost routes when it took the likeliest action, and made one up when it sampled. "
    "Recall and precision told the two faults apart.",
)

# %% [markdown]
# This is one small task, with one kind of policy. Whether yours behaves alike is a question for the
# same callback.
#
# ## Exercises
#
# **1.** Stable-Baselines3's `evaluate_policy` takes the mean action by default. Pass
# `deterministic=True` to the callback's `rollout`. What must the `choice` column then be?
#
# <details><summary>Answer</summary>
#
# Exactly 1. The repeats of a condition share their start and their wind, so a policy that does not
# sample flies the same flight each time. Any variety that is left in the route score is luck.
#
# </details>
#
# **2.** The clone that takes the mean action is deterministic too. How can it fly several routes?
#
# <details><summary>Answer</summary>
#
# At a fork, the mean of climbing and diving is to fly nearly straight on. The wind then tips it to
# one side, where the demonstrations agree on what to do, or it hesitates until the wall. Play it
# with `repeats=4`: its `choice` is 1, whatever its route score.
#
# </details>
#
# **3.** What would stop the sampling clone from inventing *low, high*?
#
# <details><summary>Answer</summary>
#
# Memory. Add to the observation which gate of the first wall the glider took, and pass
# `state=lambda observation: observation[:2]` so that routes are still compared by position. No
# demonstration climbs to the last gate after a low first one, so the clone learns not to.
#
# </details>

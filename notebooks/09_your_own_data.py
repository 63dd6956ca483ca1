# %% [markdown]
# # 9. How do I do this for my agent?
#
# Neither of the book's two questions depends on our worlds. A diversity score needs
# **trajectories** and a **distance** between states. A reward posterior needs a **world** with
# features, and **demonstrations** in it. This chapter gets them from files, and then from three
# environments that pacbook knows nothing about.
#
# The first two sections are also a report on any files that you give them:
#
# ```sh
# pacbook build 09 -p trajectories my.csv --out report
# pacbook build 09 -p map_file my.map -p demonstrations my_demos.csv --out report
# ```
#
# The report holds your data and nothing else. It is one HTML page, beside figures and tables that
# are ready for a paper.

# %%
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Optional

import gymnasium as gym
import numpy as np
import pandas as pd
import yaml

import pacbook as pb

# %% tags=["parameters"]
trajectories: str = ""  # your log: a file, a folder or a Minari dataset; empty for the example
columns: str = ""  # its column names, such as "episode: run, state: [px, py]"
distance: str = ""  # a .lay, .map or .npy file, an env id or a SciPy metric; empty to estimate it
scored: str = "auto"  # which of your episodes count; one of: auto, wins, all
route_sigma: Optional[float] = None  # how far apart two routes are; None picks it
map_file: str = ""  # your map; empty for the example
demonstrations: str = ""  # your demonstrations on that map; empty for the example
demo_columns: str = ""  # their column names, such as "state: cell, action: move"
episodes: int = 48  # episodes for each policy in the three environments
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("09_your_own_data", globals())
report = pb.book.Report(book)

# A command that names a file means its own files, whatever has been typed into the cell above.
FILES = {"trajectories", "map_file", "demonstrations"}
if book.given & FILES:
    unnamed = {*FILES, "columns", "distance", "demo_columns"} - book.given
    globals().update(dict.fromkeys(unnamed, ""))
own = [Path(file).absolute().name for file in (trajectories, demonstrations, map_file) if file]


def as_dict(names: str | dict) -> dict:
    return names if isinstance(names, dict) else yaml.safe_load(f"{{{names.strip('{ }')}}}")


# %% [markdown]
# ## A diversity report from a file
#
# Any code in any language can write a table with a row for each state. It needs the state or its
# coordinates, and something that tells the episodes apart. The rest is optional. Always look at
# which columns were used: a clock taken for a coordinate would spoil every number below.

# %%
book.needs(trajectories or not own, "You gave no trajectories.")
log = str(trajectories or pb.book.example("runs.csv"))
with report.reading("trajectories", log):
    runs = pb.read_trajectories(log, as_dict(columns))

report.heading(f"Many ways or one? The episodes of {Path(log).absolute().name}")
used = [f"{part} ← {' + '.join(names)}" for part, names in runs.read_from.items()]
report.say(f"Episodes: {len(runs):,}.", f"Columns used: {'; '.join(used) or 'the file has none'}.")
first_rows = runs[:1].to_frame().head(4).drop(columns="saved_order", errors="ignore")
report.table(first_rows, "first_rows", "The first rows, as they were read")

# %% [markdown]
# The distance comes from whatever describes the world. With nothing to go on, cells and names are
# measured by the moves that were seen, and positions along a straight line.


# %%
def described_by(name: str) -> Optional[pb.reach.Reach]:
    """The distance that a name stands for: a file, an env or a metric."""
    readers = {".lay": pb.pacman.Maze.load, ".map": pb.irl.GridWorld.load, ".npy": np.load}
    if reader := readers.get(Path(name).suffix.lower()):
        return pb.time_to_reach(reader(Path(name).expanduser()))
    if re.search(r"-v\d+$", name):
        return pb.time_to_reach(gym.make(f"minigrid:{name}" if "MiniGrid" in name else name))
    return pb.time_to_reach(name) if name else None


# %%
described = str(distance or ("" if trajectories else pb.book.example("warehouse.lay")))
kinds = "Give a .lay, .map or .npy file, a toy-text or MiniGrid env, a metric, or no distance."
with report.reading("distance", described, advice=kinds):
    given = described_by(described)
    reach = pb.reach.resolve(given, runs)
with report.reading("trajectories", log):
    compared = pb.diversity.Comparison(
        runs, given, scored=scored, route_sigma=route_sigma, seed=seed
    )

table = compared.table
report.say(f"Distance: {reach.description}.", *pb.diversity.tables.captions(table))
book.save(table, "report/comparison.json")

# %% [markdown]
# First, how well does each agent play? Diversity is cheap for an agent that loses, so where wins
# were recorded, only wins are scored.


# %%
def tabulate(pattern: str, name: str, caption: str) -> None:
    """Report the comparison's columns that match, with each interval beside its figure."""
    part = pd.DataFrame(table).filter(regex=pattern)
    report.table(part, name, caption, shown=pb.diversity.readable(part))


played = "^(episodes|training runs|win rate|return|score|length)( low| high)?$|^scored"
tabulate(played, "performance", "Performance. In brackets are 95% intervals.")

# %% [markdown]
# The route score counts routes. The TVS also counts differences of pace, and `lengths only` says
# how much of it they explain. A log that repeats its conditions also gets `choice`, the part of the
# variety that is the agent's own.

# %%
scores = "^(TVS|lengths only|route score|coverage|entropy)$|^choice|pooled|sigma$"
meaning = (
    "Diversity, over all scored episodes. The route score is the effective number of routes, where "
    "paths much closer than its sigma are one. The Temporal Vendi Score (TVS) also counts pace, "
    "and 'lengths only' is the TVS that the episodes' lengths alone would give."
)
tabulate(scores, "scores", meaning)
report.figure(pb.plots.diversity.scores(table), "scores", "Each agent's diversity")

# %% [markdown]
# Scores grow with the sample, so we compare agents at a common size `n`.

# %%
book.needs("n" in table, "An interval needs four scored episodes, and no agent has them.")
at_n = "^n$|^(TVS|route score) (at n|low|high)|rising"
tabulate(
    at_n,
    "at_common_size",
    "Diversity in n episodes. Rank agents by these, with their 95% intervals.",
)

# %% [markdown]
# A number is easier to trust once we have seen the episodes behind it. The table groups them into
# **modes**, routes with a gap between them, and shows each agent's five most common.

# %%
kept = {name: compared.runs[name][rows] for name, rows in compared.chosen.items() if rows.any()}
book.needs(len(kept), 'No agent won often enough to be scored; try `scored = "all"`.')
report.figure(pb.plots.data.bundles(kept, reach.walls), "episodes", "The scored episodes")
modes = {name: pb.diversity.modes(part, reach).table for name, part in kept.items()}
commonest = pd.concat(
    {name: m.head(5).assign(modes=len(m)) for name, m in modes.items()}, names=["agent"]
)
report.table(
    commonest[["episodes", "share", "modes"]],
    "modes",
    "Each agent's commonest modes. A mode is a group of routes with a gap round it.",
)

# %%
if not own:
    brisk, hesitant, roaming = table["route score"]
    book.claim(
        [brisk < 1.05, hesitant < 1.05, 2.5 < roaming < 3.05, table["TVS"]["Hesitant"] > 1.5],
        "The example holds three couriers in a warehouse with three aisles. Brisk and Hesitant "
        f"keep to the middle one, and both score {hesitant:.1f}. Roaming uses all three, and "
        f"scores {roaming:.1f}. Hesitant's pauses alone give it a TVS of "
        f"{table['TVS']['Hesitant']:.1f}.",
    )

# %% [markdown]
# ## A reward posterior from files
#
# A map is a text file that names its own features. Demonstrations are a table with a row for each
# choice. Rows of the map are lettered from the bottom, so A1 is the lower left cell.

# %%
book.needs(map_file or demonstrations or not own, "You gave no demonstrations.")
drawn = str(map_file or pb.book.example("office.map"))
watched = str(demonstrations or pb.book.example("demonstrations.csv"))
with report.reading("map_file", str(map_file)):
    if bool(map_file) != bool(demonstrations):
        raise ValueError("a reward posterior needs both map_file and demonstrations")
    world = pb.irl.GridWorld.load(drawn)
with report.reading("demonstrations", watched, columns="demo_columns"):
    shown = pb.irl.read_demonstrations(watched, world, as_dict(demo_columns))

report.heading(f"What reward? The choices in {Path(watched).absolute().name}")
report.figure(pb.plots.irl.world_map(world), "map", f"The features of {Path(drawn).name}")
if not own:
    print(Path(drawn).read_text(), *Path(watched).read_text().splitlines()[:4], sep="\n")

# %% [markdown]
# We do not know how good this demonstrator is, so `pb.irl.infer` learns that along with the
# weights. Only the weights' ratios can then be known. Two things must hold before we believe them:
# that the sampler has **converged**, and that some reward on these features **fits** the choices.

# %%
with report.reading("demonstrations", watched, columns="demo_columns"):
    posterior = pb.irl.infer(world, shown, seed=seed, warn=False)
    posterior = posterior if posterior.converged else posterior.refine()

fit = "The choices fit: they are much like those of the inferred tutors"
if not posterior.fits:
    fit = "Do not trust these weights: no reward on these features explains the choices"
verdict = posterior.verdict().partition(" Try ")[0]
report.say(verdict, f"{fit} (p: {posterior.fit.p_value:.2f}).")

# %%
title = f"What {posterior.problem.observations:,} choices say about the weights"
report.figure(pb.plots.irl.marginals(posterior), "posterior", title)
weights = posterior.summary().drop(columns=["R-hat", "ESS"])
bars = pb.plots.asking.tastes({Path(watched).name: posterior})
report.figure(bars, "weights", "What the demonstrator appears to value")
report.table(weights, "posterior", "Each feature's weight, with its 90% interval")
habits = (
    "The demonstrator. Confidence is how surely it picks the best action, softness how far it "
    "plans for its own noise, and lapse the share of its moves that are random."
)
report.table(posterior.tutor, "tutor", habits)
book.save(posterior, "report/posterior.npz")

# %%
if own:
    report.write(f"pacbook report: {', '.join(own)}")
else:
    low, high = posterior.interval().T
    true = np.array([1, -0.6, -0.3, 0])
    book.claim(
        [posterior.converged, posterior.fits, low - 1e-9 <= true, true <= high + 1e-9],
        "The example's tutor likes coffee (1), dislikes stairs (−0.6) and noise (−0.3), and is "
        "indifferent to windows. Every interval holds the true weight.",
    )
    book.claim(
        [weights["times met"]["stairs"] == 0, weights["95%"]["stairs"] < 0],
        "The tutor never takes the stairs, yet we learn that it dislikes them. Its detours are "
        "the evidence.",
    )

# %% [markdown]
# ## FrozenLake: an environment with a model
#
# `pb.rollout` takes any Gymnasium environment, and any function from an observation to an action.
# A toy-text environment lists its transitions in a table `P`, which gives us exact distances. It
# also gives us a world to plan in, once we name some features.

# %%
EXAMPLE = "This is an example, and a report holds your data only."
book.needs(not own, EXAMPLE)
lakes = {
    "Firm ice": gym.make("FrozenLake-v1", map_name="8x8", is_slippery=False),
    "Slippery ice": gym.make("FrozenLake-v1", map_name="8x8", max_episode_steps=400),
}
tiles = lakes["Firm ice"].unwrapped.desc
features = {"goal": tiles == b"G", "hole": tiles == b"H"}
skated = {}
for name, lake in lakes.items():
    plan = pb.irl.toy_text_world(lake, features).solve([1, -1]).policy
    skated[name] = pb.rollout(lake, plan.item, episodes, seed, success=lambda end: end.reward > 0)

# %%
SHOWN = ["win rate", "length", "TVS", "lengths only", "route score"]
on_ice = pb.compare(skated, lakes["Firm ice"], scored="wins")[SHOWN]
book.table(on_ice, "frozen_lake")

# %%
as_cells = {
    name: [np.column_stack([states % 8, 7 - states // 8]) for states in part]
    for name, part in skated.items()
}
book.figure(
    pb.plots.data.bundles(as_cells, features["hole"][::-1].T),
    "frozen_lake",
    "Paths round the holes",
)
slippery = on_ice.loc["Slippery ice"]
book.claim(
    [slippery["TVS"] > 5, slippery["route score"] < 2],
    f"The ice makes every crossing different, and the TVS rises to {slippery['TVS']:.0f}. But "
    "nearly all the winners slide along the same two edges of the lake, so the route score is "
    f"only {slippery['route score']:.1f}.",
)

# %% [markdown]
# Both policies always take the same action in the same state, so any variety on the right comes
# from the ice. A diversity score describes an agent *and* its environment. Compare agents only
# within one environment, and see chapter 13 for how to tell choice from luck.
#
# The same episodes serve as demonstrations. Can we read the reward back from the first five?

# %%
lake_world = pb.irl.toy_text_world(lakes["Slippery ice"], features)
skater = pb.irl.infer(lake_world, skated["Slippery ice"][:5], seed=seed, warn=False)
belief = skater.summary()[["mean", "5%", "95%"]]
book.table(belief, "frozen_lake_reward", digits=1)
book.claim(
    [skater.converged, belief["5%"]["goal"] > 0, belief["95%"]["hole"] < 0],
    "Yes: the goal is good and the holes are bad. The true weights are 1 and −1.",
)

# %% [markdown]
# ## MiniGrid: an environment with a grid
#
# In MiniGrid the state to compare is the agent's cell, and the distance comes from the grid's
# walls. FourRooms moves its doors at every reset. `same_start=True` keeps them in place, since
# routes through different layouts cannot be compared.

# %%
book.needs(not own, EXAMPLE)
book.needs(find_spec("minigrid") is not None, "This example needs `pip install minigrid`.")
LEFT, RIGHT, FORWARD = 0, 1, 2
GOAL = (17, 1)
settings = {"agent_pos": (1, 17), "goal_pos": GOAL, "max_steps": 300, "agent_view_size": 3}
env = gym.make("minigrid:MiniGrid-FourRooms-v0", **settings)
env.reset(seed=seed)
rooms = pb.time_to_reach(env)
to_goal = np.full(rooms.walls.shape, np.inf)
to_goal[~rooms.walls] = rooms.among([GOAL, *np.argwhere(~rooms.walls)])[0, 1:]


# %%
def seek(whim: float) -> pb.Trajectories:
    """Walk on while that brings the goal closer, but turn at random on a `whim`."""
    game, rng = env.unwrapped, np.random.default_rng(seed)

    def policy(observation: dict) -> int:
        if rng.random() < whim:
            return rng.choice([LEFT, RIGHT])
        return FORWARD if to_goal[*game.front_pos] < to_goal[*game.agent_pos] else LEFT

    return pb.rollout(env, policy, episodes, seed, same_start=True)


walked = {"Steady": seek(0.0), "Whimsical": seek(0.3)}
in_rooms = pb.compare(walked, rooms, scored="wins")[SHOWN]
book.table(in_rooms, "four_rooms")

# %%
steady, whimsical = in_rooms["route score"]
figure = pb.plots.data.bundles(walked, rooms.walls)
figure.axes[0].invert_yaxis()  # MiniGrid counts y from the top
finding = (steady < 1.01 < 1.3 < whimsical, "Whims turn one route into more")
book.figure(figure, "four_rooms", "Paths through the four rooms", finding=finding)

# %% [markdown]
# ## MountainCar: continuous states and no model
#
# The car must swing to and fro to climb out of a valley. Its state is a position and a velocity.
# This time the agent is an object with a `predict` method, as a Stable-Baselines3 model is.

# %%
book.needs(not own, EXAMPLE)


class Swinger:
    """Pushes the way the car is moving. From rest it pushes right with probability `right`."""

    def __init__(self, right: float) -> None:
        self.right, self.rng = right, np.random.default_rng(seed)

    def predict(self, observation: np.ndarray) -> tuple[int, None]:
        velocity = observation[1]
        rightwards = velocity > 0 if velocity else self.rng.random() < self.right
        return 2 * int(rightwards), None


car = gym.make("MountainCar-v0")
driven = {
    name: pb.rollout(car, Swinger(right), episodes, seed, success=lambda end: end.terminated)
    for name, right in (("Right first", 1), ("Left first", 0), ("Either", 0.5))
}
spirals = pb.plots.data.bundles(driven, labels=["position", "velocity"])
book.figure(spirals, "mountain_car", "The spirals that lead out of the valley")

# %% [markdown]
# Look at the axes: positions span 1.8, and velocities 0.14. pacbook takes coordinates in the units
# in which they came, so a straight line would hardly notice the velocity. Where units truly differ,
# say what counts as one unit of each, or let `"seuclidean"` divide each by its spread.

# %%
distances = {
    "as they came": pb.time_to_reach("euclidean"),
    "by their ranges": pb.time_to_reach("euclidean", scale=[1.8, 0.14]),
    "by their spreads": pb.time_to_reach("seuclidean"),
}
by_units = pd.DataFrame(
    {name: pb.compare(driven, between)["route score"] for name, between in distances.items()}
)
book.table(by_units, "mountain_car", digits=1)
either = by_units.loc["Either"]
book.claim(
    [either.iloc[0] < 1.5, either.iloc[1:] > 1.7],
    "The car that may push either way has two kinds of spiral. As the numbers came, they count as "
    f"{either.iloc[0]:.1f} routes, because they differ mostly in velocity. With the units evened "
    f"out, they count as {either.iloc[1]:.1f} or {either.iloc[2]:.1f}.",
)

# %% [markdown]
# ## What we found
#
# - A long table, or an environment and a policy, is enough for a diversity report. A map and a
#   table of choices are enough for a reward posterior.
# - The distance can come from walls, a transition table, a metric or the episodes themselves.
#   Every agent in a comparison must get the same one.
# - A route score counts the environment's randomness along with the agent's.
#
# The manual's pages on reports, your data and distances list the formats and the limits.
# FrozenLake and MountainCar come with Gymnasium, and FourRooms with MiniGrid, both from the Farama
# Foundation.
#
# ## Exercises
#
# **1.** Suppose that the warehouse's plan is lost. Estimate the distances from the couriers'
# episodes. Does Roaming still have three routes?
#
# <details><summary>Answer</summary>
#
# Yes. Between them the couriers walked every aisle, so the estimate is the true distance. Moves
# that nobody made would have been missed.
#
# </details>

# %%
book.needs(not own, EXAMPLE)
couriers = pb.read_trajectories(pb.book.example("runs.csv"))
warehouse = pb.time_to_reach(pb.pacman.Maze.load(pb.book.example("warehouse.lay")))
estimated = pb.time_to_reach(couriers)
roamed = couriers[couriers.wins].by_agent()["Roaming"]
visited = np.unique(np.concatenate(couriers.states), axis=0)
book.claim(
    estimated.among(visited) == warehouse.among(visited),
    f"The distances agree, and the route score is {pb.route_score(roamed, estimated).score:.1f}.",
)

# %% [markdown]
# **2.** Now suppose that the log kept only `x`. What is Roaming's route score?
#
# <details><summary>Answer</summary>
#
# One. Along $x$ the three aisles differ only in pauses, which the route score ignores. The choice
# of state decides what counts as a different way.
#
# </details>

# %%
only_x = pb.read_trajectories(roamed.to_frame(), {"state": "x"})
along_x = pb.route_score(only_x, "euclidean").score
book.claim(along_x < 1.01, f"The route score falls to {along_x:.1f}.")

# %% [markdown]
# **3.** In CliffWalking, a step off the cliff puts the agent back at the start, state 36. State 34
# lies on the cliff's edge, near the goal. How far apart should the two be?
#
# <details><summary>Answer</summary>
#
# One step leads from 34 to 36, and 11 lead back. The scores need one number, and pacbook takes the
# longer. With the shorter, the whole edge of the cliff would lie next to the start.
#
# </details>

# %%
book.needs(not own, EXAMPLE)
apart = pb.time_to_reach(gym.make("CliffWalking-v1"))(34, 36)
book.claim(apart == 11, f"They are {apart:.0f} steps apart.")

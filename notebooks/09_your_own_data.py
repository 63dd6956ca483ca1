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
# Plain `papermill` takes the same parameters.

# %%
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
import yaml

import pacbook as pb

# %% tags=["parameters"]
trajectories: str = ""  # your .csv, .parquet, .npz or Minari dataset; empty for the example
columns: str = ""  # your column names, such as "episode: run, state: [px, py]"
distance: str = ""  # a .lay, .map or .npy file, an env id or a SciPy metric; empty to estimate it
scored: str = "auto"  # which of your episodes count; one of: auto, wins, all
map_file: str = ""  # your map; empty for the example
demonstrations: str = ""  # your demonstrations on that map; empty for the example
episodes: int = 48  # episodes for each policy in the three environments
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("09_your_own_data", globals())
if bool(map_file) != bool(demonstrations):
    raise ValueError("a reward posterior needs both map_file and demonstrations")
# A half that runs on the example, beside one that runs on your file, is kept out of your report.
forward = "example" if map_file and not trajectories else "report"
backward = "example" if trajectories and not map_file else "report"

# %% [markdown]
# ## A diversity report from a file
#
# Any code in any language can write a table with a row for each state. It needs the columns
# `episode` and `step`, and the state or its coordinates. The rest are optional.

# %%
source = Path(trajectories or pb.book.example("runs.csv"))
runs = pb.read_trajectories(source, yaml.safe_load(f"{{{columns}}}"))
print(f"{source.name}: {runs}")
book.table(runs[:1].to_frame().head(4), f"{forward}/first_rows")

# %% [markdown]
# `pb.time_to_reach` makes the distance from whatever describes the world. With nothing to go on,
# it estimates one from the moves in the episodes themselves.


# %%
def described_by(name: str) -> Any:
    """What the `distance` parameter names: a file, an env, a metric, or else the episodes."""
    readers = {".lay": pb.pacman.Maze.load, ".map": pb.irl.GridWorld.load, ".npy": np.load}
    if Path(name).suffix.lower() in readers:
        return readers[Path(name).suffix.lower()](name)
    if re.search(r"-v\d+$", name):
        return gym.make(f"minigrid:{name}" if name.startswith("MiniGrid") else name)
    return name or runs


example_maze = "" if trajectories else str(pb.book.example("warehouse.lay"))
reach = pb.time_to_reach(described_by(distance or example_maze))
report = pb.diversity.Comparison(runs, reach, scored=scored, seed=seed)
print(reach)
book.table(report.table.loc[:, :"scored episodes"], f"{forward}/performance")

# %% [markdown]
# The route score counts routes. The TVS also counts differences of pace, and `lengths only` says
# how much of it they explain.

# %%
title = f"The diversity of each agent in {source.name}"
book.figure(pb.plots.diversity.scores(report, title=title), f"{forward}/scores")
book.table(
    report.table.filter(regex="^(TVS|lengths only|route score|coverage|entropy)$"),
    f"{forward}/scores",
)
book.save(report.table, f"{forward}/comparison.json")

# %% [markdown]
# Scores grow with the sample, so we compare agents at a common size `n`, with 95% intervals. An
# agent needs four scored episodes for that.

# %%
book.table(report.table.filter(regex="^n$| at n| low| high|rising"), f"{forward}/at_common_size")

# %% [markdown]
# A number is easier to trust once we have seen the episodes behind it. The table groups them by
# route, into **modes**, and shows each agent's five most common.

# %%
kept = {name: report.runs[name][chosen] for name, chosen in report.chosen.items()}
title = f"The scored episodes of {source.name}"
book.figure(pb.plots.data.bundles(kept, reach.walls, title=title), f"{forward}/episodes")
modes = {name: pb.diversity.modes(part, reach).table.head(5) for name, part in kept.items()}
book.table(pd.concat(modes, names=["agent"])[["episodes", "share"]], f"{forward}/modes")

# %%
if book.at_defaults:
    routes, hesitant = report.table["route score"], report.table.loc["Hesitant"]
    assert routes["Brisk"] < 1.05 and routes["Hesitant"] < 1.05 and 2.5 < routes["Roaming"] < 3.05
    assert hesitant["TVS"] > 1.5
    book.say(
        "The example holds three couriers in a warehouse with three aisles. Brisk and Hesitant "
        f"keep to the middle one, and both score {routes['Hesitant']:.1f}. Roaming uses all three, "
        f"and scores {routes['Roaming']:.1f}. Hesitant's pauses alone give it a TVS of "
        f"{hesitant['TVS']:.1f}."
    )

# %% [markdown]
# ## A reward posterior from files
#
# A map is a text file that names its own features. Demonstrations are a table with a row for each
# choice. Rows of the map are lettered from the bottom, so A1 is the lower left cell.

# %%
map_path = Path(map_file or pb.book.example("office.map"))
shown_path = Path(demonstrations or pb.book.example("demonstrations.csv"))
world = pb.irl.GridWorld.load(map_path)
shown = pb.irl.read_demonstrations(shown_path, world)
posterior = pb.irl.policy_walk(world, shown, seed=seed)

for path, lines in ((map_path, 12), (shown_path, 4)):
    if path.suffix.lower() != ".parquet":
        print(f"--- {path.name}", *path.read_text("utf-8-sig").splitlines()[:lines], sep="\n")

# %%
title = f"The features of {map_path.name}"
book.figure(pb.plots.irl.world_map(world, title=title), f"{backward}/map")
title = f"What {posterior.problem.observations} choices in {shown_path.name} say about the weights"
book.figure(pb.plots.irl.marginals(posterior, title=title), f"{backward}/posterior")
book.table(posterior.summary().drop(columns=["R-hat", "ESS"]), f"{backward}/posterior")
book.say(posterior.verdict())
book.save(posterior, f"{backward}/posterior.npz")

# %%
if book.at_defaults:
    low, high = posterior.interval().T
    true = np.array([1, -0.6, -0.3, 0])
    assert ((low - 1e-9 <= true) & (true <= high + 1e-9)).all()
    assert low[0] > 0 and high[1] < 0 and high[2] < 0
    assert posterior.summary().loc["stairs", "times met"] == 0
    book.say(
        "The example's tutor likes coffee (1), dislikes stairs (−0.6) and noise (−0.3), and is "
        "indifferent to windows. Every interval holds the true weight. The tutor never takes the "
        "stairs: its detours round them are the evidence. The coffee is never counted as met, "
        "because it ends the walk, and the file lists only the cells where a choice was made."
    )

# %% [markdown]
# ## FrozenLake: an environment with a model
#
# `pb.rollout` takes any Gymnasium environment, and any function from an observation to an action.
# A toy-text environment lists its transitions in a table `P`, which gives us exact distances. It
# also gives us a world to plan in, once we name some features.

# %%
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

SHOWN = ["win rate", "length", "TVS", "lengths only", "route score"]
ice = pb.time_to_reach(lakes["Firm ice"])
on_ice = pb.compare(skated, ice)
book.table(on_ice[SHOWN], "frozen_lake")

# %%
as_cells = {
    name: [np.column_stack([states % 8, 7 - states // 8]) for states in part]
    for name, part in skated.items()
}
title = "On slippery ice, a policy that never varies takes many paths round the holes"
book.figure(pb.plots.data.bundles(as_cells, features["hole"][::-1].T, title=title), "frozen_lake")
if book.at_defaults:
    assert (
        on_ice.loc["Firm ice", "route score"] < 1.01 < 2 < on_ice.loc["Slippery ice", "route score"]
    )

# %% [markdown]
# Both policies always take the same action in the same state. All the variety on the right comes
# from the ice, which slides the skater back and round in loops. A diversity score describes an
# agent *and* its environment, so compare agents only within one environment.
#
# The same episodes serve as demonstrations. Can we read the reward back from five of them?

# %%
lake_world = pb.irl.toy_text_world(lakes["Slippery ice"], features)
models = {"default": pb.irl.DEFAULT_LIKELIHOOD, "epsilon-greedy": pb.irl.EpsilonGreedy(0.05)}
skaters = {
    name: pb.irl.policy_walk(lake_world, skated["Slippery ice"][:5], likelihood=model, seed=seed)
    for name, model in models.items()
}
beliefs = pd.concat({name: s.summary() for name, s in skaters.items()}, names=["likelihood"])
book.table(beliefs[["mean", "5%", "95%"]], "frozen_lake_reward", digits=1)
if book.at_defaults:
    assert all(s.interval()[0, 0] > 0 > s.interval()[1, 1] for s in skaters.values())
    assert beliefs["5%"]["default", "hole"] > -1 == beliefs["5%"]["epsilon-greedy", "hole"]

# %% [markdown]
# Both likelihoods find that the goal is good and the holes are bad. But the default is too sure,
# and misses the true weight of a hole, −1. It expects a tutor to waver between actions of nearly
# equal value, which are common on ice, and this skater is a solver that never wavers. For a tutor
# like that, use `EpsilonGreedy`.
#
# ## MiniGrid: an environment with a grid
#
# In MiniGrid the state to compare is the agent's cell, and the distance comes from the grid's
# walls. FourRooms moves its doors at every reset. `same_start=True` keeps them in place, since
# routes through different layouts cannot be compared.

# %%
LEFT, RIGHT, FORWARD = 0, 1, 2


def seeker(env: gym.Env, goal: tuple[int, int], whim: float) -> Callable[[Any], int]:
    """Walks on while that brings the goal closer, but turns at random on a `whim`."""
    env.reset(seed=seed)
    game, rooms, rng = env.unwrapped, pb.time_to_reach(env), np.random.default_rng(seed)
    to_goal = np.full(rooms.walls.shape, np.inf)
    to_goal[~rooms.walls] = rooms.among([goal, *np.argwhere(~rooms.walls)])[0, 1:]

    def policy(observation: Any) -> int:
        if rng.random() < whim:
            return rng.choice([LEFT, RIGHT])
        return FORWARD if to_goal[*game.front_pos] < to_goal[*game.agent_pos] else LEFT

    return policy


# %%
if find_spec("minigrid") is None:
    book.say("MiniGrid is not installed, so this example is left out: `pip install minigrid`.")
else:
    env = gym.make(
        "minigrid:MiniGrid-FourRooms-v0",
        agent_pos=(1, 17),
        goal_pos=(17, 1),
        max_steps=300,
        agent_view_size=3,
    )
    walked = {
        name: pb.rollout(
            env,
            seeker(env, (17, 1), whim),
            episodes,
            seed,
            success=lambda end: end.terminated,
            same_start=True,
        )
        for name, whim in (("Steady", 0.0), ("Whimsical", 0.3))
    }
    rooms = pb.time_to_reach(env)
    in_rooms = pb.compare(walked, rooms)
    title = "Whims lead through both pairs of doors"
    figure = pb.plots.data.bundles(walked, rooms.walls, title=title)
    figure.axes[0].invert_yaxis()  # MiniGrid counts y from the top
    book.figure(figure, "four_rooms")
    book.table(in_rooms[SHOWN], "four_rooms")
    if book.at_defaults:
        assert in_rooms.loc["Steady", "route score"] < 1.01
        assert in_rooms.loc["Whimsical", "route score"] > 2

# %% [markdown]
# ## MountainCar: continuous states and no model
#
# The car must swing to and fro to climb out of a valley. Its state is a position and a velocity.
# This time the agent is an object with a `predict` method, as a Stable-Baselines3 model is.


# %%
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
title = "The first push decides which spiral leads out of the valley"
labels = ["position", "velocity"]
book.figure(pb.plots.data.bundles(driven, labels=labels, title=title), "mountain_car")

# %% [markdown]
# There are two ways to measure distance here. A SciPy metric is the simpler: `"seuclidean"` is the
# straight line, once each coordinate is divided by its spread. The other is estimated from the
# episodes. It links neighbouring states in a graph, and counts the steps between them.

# %%
distances = {"seuclidean": pb.time_to_reach("seuclidean"), "steps": pb.time_to_reach(driven)}
by_distance = pd.DataFrame(
    {name: pb.compare(driven, between)["route score"] for name, between in distances.items()}
)
book.table(by_distance, "mountain_car", digits=1)
if book.at_defaults:
    assert (by_distance.rank().T == [1, 2, 3]).all(axis=None) and by_distance.min(axis=None) > 1.5

# %% [markdown]
# The two distances give different route scores and the same order. Even one fixed first push
# scores well above 1. Starts vary, so its spirals fill a band, and a wide band counts as several
# routes. With continuous states, trust a comparison more than a count.
#
# ## What we found
#
# - A long table, or an environment and a policy, is enough for a diversity report. A map and a
#   table of choices are enough for a reward posterior.
# - The distance can come from walls, a transition table, a metric or the episodes themselves.
#   Every agent in a comparison must get the same one.
# - The environment's randomness counts as diversity, just as the agent's does.
#
# `docs/your-data.md` lists the file formats, the kinds of distance and the limits. FrozenLake and
# MountainCar come with Gymnasium, and FourRooms with MiniGrid, both from the Farama Foundation.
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
couriers = pb.read_trajectories(pb.book.example("runs.csv"))
warehouse = pb.time_to_reach(pb.pacman.Maze.load(pb.book.example("warehouse.lay")))
estimated = pb.time_to_reach(couriers)
roaming = couriers[couriers.wins].by_agent()["Roaming"]
visited = np.unique(np.concatenate(couriers.states), axis=0)
assert (estimated.among(visited) == warehouse.among(visited)).all()
print(f"route score {pb.route_score(roaming, estimated).score:.1f}")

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
only_x = pb.read_trajectories(roaming.to_frame(), {"state": "x"})
along_x = pb.route_score(only_x, "euclidean").score
assert along_x < 1.01
print(f"route score {along_x:.1f}")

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
apart = pb.time_to_reach(gym.make("CliffWalking-v1"))(34, 36)
assert apart == 11
print(f"{apart:.0f} steps")

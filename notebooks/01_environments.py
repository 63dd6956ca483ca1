# %% [markdown]
# # 1. What are the two worlds, and what does an agent see?
#
# This book asks two questions that a reward curve cannot answer. Does an agent solve its task in
# many ways or in one? And what reward would explain what it does? Each question gets a world of its
# own.
#
# - **Pacman** is for the first. Its maze has loops and its ghosts move at random, so there is more
#   than one way to win.
# - **A grid world** is for the second. It is small enough to solve exactly, many thousands of times
#   over.
#
# In both, an agent in a *state* $s$ picks an *action* $a$, gets a *reward* $R$, and lands in a new
# state. One game from start to finish is an *episode*, and the sum of its rewards is its *return*.
# A rule for picking actions is a *policy*, $\pi$.

# %%
import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb

# %% tags=["parameters"]
maze: str = "small"  # tiny, small, medium, or the path of a .lay file
ghosts: int = 2  # how many of the maze's ghosts play
episodes: int = 1000  # games of random play
world: str = "default"  # a grid world: a name or the path of a map
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("01_environments", globals())
ghosts = min(ghosts, len(pb.pacman.Maze.load(maze).ghosts))

# %% [markdown]
# ## Pacman
#
# Pacman wins by eating every pellet, and loses if a ghost catches him. The game is a
# [Gymnasium](https://gymnasium.farama.org) environment. Its rules are those of the Berkeley Pacman
# projects by John DeNero and Dan Klein, so mazes drawn for those load here too.

# %%
env = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts)
observation, info = env.reset(seed=seed)
pellets = observation["food"].sum()
finding = ghosts > 0, f"Pacman must eat {pellets} pellets before a ghost catches him"
book.figure(pb.plots.pacman.scene(env), "maze", f"A maze with {pellets} pellets", finding=finding)

# %% [markdown]
# A cell is $(x, y)$, counted from the bottom left. The rules fit in four lines.
#
# 1. In each step Pacman goes North, South, East or West, or stops. Then each ghost moves.
# 2. A ghost does not chase. It picks a way at random, and turns back only in a dead end.
# 3. A capsule (a large dot) scares the ghosts for 40 steps. They move at half speed, and Pacman can
#    eat them. An eaten ghost starts again from home, no longer scared.
# 4. A game that is still going after 500 steps is cut off.
#
# Each event pays a reward. `gym.make(..., rewards={"time": -2})` would change one.

# %%
book.table(pd.Series(vars(pb.pacman.Rewards()), name="reward").rename_axis("event"), "rewards", 0)

# %% [markdown]
# Let us take a few steps. `info["action_mask"]` says which of the five actions are legal.

# %%
for _ in range(3):
    action = int(np.flatnonzero(info["action_mask"][:4])[-1])
    observation, reward, terminated, truncated, info = env.step(action)
    name = pb.pacman.ACTION_NAMES[action]
    print(f"{name:5} to {observation['pacman']}   reward {reward:+3.0f}   score {info['score']}")
    if terminated:
        break

# %% [markdown]
# Now try it yourself. In JupyterLab, each button below plays one step. The ghosts wait for you.

# %% tags=["nbval-ignore-output"]
pb.plots.pacman.PlayPacman(env, seed)

# %% [markdown]
# ## How hard is it?
#
# Two players need no training. *Random* picks any legal action. *Heuristic* runs from a ghost that
# is within two steps, and otherwise walks to the nearest pellet. `pb.rollout` plays many episodes
# and records them.

# %%
players = [pb.train(method, env) for method in ("random", "heuristic")]
runs = {player.label: pb.rollout(env, player, episodes, seed) for player in players}
summary = pb.Trajectories.join(runs).summary()
book.table(summary, "baselines")
assert all((games.returns == games.scores).all() for games in runs.values())

# %%
random_wins, heuristic_wins = summary["win rate"]
book.say(f"Random play wins {random_wins:.0%} of its games, the heuristic {heuristic_wins:.0%}.")
book.claim(
    random_wins < 0.05 and 0.5 < heuristic_wins < 0.9,
    "Two simple rules win most games, and leave room to do better.",
)
book.say("In every game the return equals the arcade score. Here is the heuristic's first game.")
book.gif(pb.agents.replay(env, players[1], seed).gif(), "heuristic", "The heuristic plays a game")

# %% [markdown]
# ## What an agent sees
#
# The state is everything that decides what can happen next. An *observation* is the part that the
# agent is shown, and there are four to choose from. We look at one moment, up to twenty steps into
# the heuristic's game, in each of them.


# %%
def glimpse(mode: str, steps: int = 20) -> dict[str, np.ndarray]:
    viewer = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts, observation=mode)
    run = pb.rollout(viewer, players[1], 1, seed)
    seen, _ = viewer.reset(seed=seed)
    for action in run.actions[0][:steps]:
        seen, *_ = viewer.step(action)
    return seen


# %% [markdown]
# **`raw`** hides nothing. Beside three maps it gives Pacman's cell, the score, the clock, and each
# ghost's place, heading and steps of fright left.

# %%
seen = glimpse("raw")
book.figure(pb.plots.pacman.observation(seen), "raw", "raw shows the whole maze")
print({name: seen[name].tolist() for name in ("pacman", "ghosts", "score", "steps")})

# %% [markdown]
# **`chunked_food`** is short-sighted. It says which 4 × 4 chunks of the maze still hold food, and
# shows the 5 × 5 cells around Pacman in full.

# %%
seen = glimpse("chunked_food")
title = "chunked_food is coarse far away, and exact near Pacman"
book.figure(pb.plots.pacman.observation(seen), "chunked_food", title)
print(f"{seen['chunks'].sum()} of {seen['chunks'].size} chunks hold food")

# %% [markdown]
# The last two keep one bit for each pellet. **`food_bitmask`** adds the ghosts' cells.
# **`bitmask_distance_buckets`** gives only the nearest pellet and the nearest ghost, each as a
# rough distance (0 for adjacent, up to 4 for over eight steps) and the action that leads there.

# %%
for mode in ("food_bitmask", "bitmask_distance_buckets"):
    seen = glimpse(mode)
    print(mode, "\n  food", "".join(map(str, seen.pop("food"))))
    print(*(f"  {name} {value.tolist()}" for name, value in seen.items()), sep="\n")

# %% [markdown]
# A tabular learner keeps a row for each observation, and can use a row only if it meets that
# observation again. How often does that happen? We let the heuristic play 100 games, and count the
# steps that show it something new.


# %%
def novelty(mode: str) -> float:
    viewer = gym.make("pacbook/Pacman-v0", layout=maze, ghosts=ghosts, observation=mode)
    rows: dict[bytes, int] = {}

    def row(seen: dict[str, np.ndarray]) -> int:
        parts = [part.tobytes() for name, part in seen.items() if name not in ("score", "steps")]
        return rows.setdefault(b"".join(parts), len(rows))

    games = pb.rollout(viewer, players[1], 100, seed, state=row)
    return len(rows) / sum(map(len, games.states))


new = pd.Series(
    {mode: novelty(mode) for mode in pb.pacman.MODES}, name="share of steps that are new"
)
book.table(new.rename_axis("observation"), "novelty")

# %%
book.say(f"Without the score and the clock, {new.min():.0%} to {new.max():.0%} of steps are new.")
book.claim(
    new > 0.2,
    "Even this predictable player keeps seeing new things: the pellets alone can be left in "
    f"$2^{{{pellets}}}$ patterns. Chapter 2 has to deal with that.",
)

# %% [markdown]
# ## The grid world
#
# The second world has no ghosts and no food. A cell may hold *features*, such as treasure or mud,
# listed in a vector $\phi(s)$. The reward for being in a cell is a weighted sum of them:
#
# $$R(s) = w \cdot \phi(s).$$

# %%
grid = pb.irl.GridWorld.load(world)
title = "The map shows where things are, but not what they are worth"
book.figure(pb.plots.irl.world_map(grid), "grid_world", title)
print(grid)

# %% [markdown]
# Rows are lettered from the bottom and columns numbered from the left, so the default start is D7.
# A boxed cell is *terminal*: it pays its reward and ends the episode.
#
# The agent moves up, left, down or right, on a slippery floor. On the default map a move works with
# probability 0.8, and slips to either side with 0.1 each. A move off the map stays put. A reward
# $t$ steps ahead counts for $\gamma^t$ of its size, where the *discount* $\gamma$ is 0.9.
#
# Here the agent sees everything, and it is we who are in the dark. From chapter 5 on, we watch a
# tutor who knows the weights $w$, and try to infer them from its moves.
#
# ## What we found
#
# - With the default rewards and legal moves, the return is the score.
# - The grid world has a reward that is linear in its features. Its difficulty lies in the weights
#   that we cannot see.

# %%
book.claim(random_wins + 0.3 < heuristic_wins < 0.9, "Pacman is hard enough to tell players apart.")
book.claim(new > 0.2, "All four observations keep showing new things: bad news for a table.")

# %% [markdown]
# ## Exercises
#
# **1.** Pacman walks into a wall three times, and no ghost is near. What are his return and his
# score?
#
# <details><summary>Answer</summary>
#
# Each step costs 1, and the invalid action 5 more, so the return is −18. The score knows nothing of
# invalid actions, and is −3. This is why the two agree only for legal moves.
#
# </details>
#
# **2.** In a maze's text, `%` is a wall, `.` a pellet, `o` a capsule, `P` Pacman and `G` a ghost.
# Can the capsule get Pacman past the ghost in the corridor `%o  P G.%`? Guess, then run the cell.
#
# <details><summary>Answer</summary>
#
# No. Pacman can eat the ghost, but it starts again from its home, which is still between him and
# the pellet. `ExactGame` lists every state of a small game and finds the best possible policy, so
# the zero below is a proof and not an estimate.
#
# </details>

# %%
corridor = pb.pacman.Maze.parse("""
%%%%%%%%%
%o  P G.%
%%%%%%%%%
""")
only_winning = {"time": 0, "food": 0, "ghost_eaten": 0, "loss": 0}
game = gym.make("pacbook/Pacman-v0", layout=corridor, rewards=only_winning)
exact = pb.agents.ExactGame(game, discount=0.99)
best = exact.win_probability(exact.optimum.policy)
print(f"{exact.mdp.states} states; the best chance of winning is {best:.2f}")
assert best == 0

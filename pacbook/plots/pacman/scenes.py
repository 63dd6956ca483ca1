"""One moment of a game: the maze, the observation, and the agent's action values."""

from collections.abc import Mapping

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pacbook.agents.replays import Replay
from pacbook.checks import within
from pacbook.pacman import drawing
from pacbook.pacman.env import pacman_in
from pacbook.pacman.game import ACTION_NAMES
from pacbook.pacman.observations import LOCAL_MAPS
from pacbook.plots.style import MUTED, PAGE_WIDTH, axes, colour, panels, plain


def scene(env: gym.Env, *, ax: Axes | None = None) -> Axes:
    """The game as it stands, on axes that give each cell's (x, y).

    Args:
        env: A Pacman env.
        ax: Where to draw; a new figure by default.

    Returns:
        The axes.

    Example:
        >>> ax = pb.plots.pacman.scene(gym.make("pacbook/Pacman-v0", layout="medium"))
    """
    pacman = pacman_in(env)
    width, height = pacman.walls.shape
    ax = axes(ax, height=min(PAGE_WIDTH * height / width + 0.7, 5))
    pixels = np.array(drawing.picture(pacman.maze, pacman.scene, pacman.facing))
    board = pixels[: height * drawing.cell_pixels(pacman.maze)]
    ax.imshow(board, extent=(-0.5, width - 0.5, -0.5, height - 0.5))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="x", ylabel="y")
    return ax


def observation(seen: Mapping[str, np.ndarray]) -> Figure:
    """The maps of a raw or a chunked_food observation, side by side.

    Args:
        seen: What `env.reset` or `env.step` gave.

    Returns:
        The figure, with a panel for each map.

    Example:
        >>> seen, _ = gym.make("pacbook/Pacman-v0", observation="chunked_food").reset(seed=0)
        >>> figure = pb.plots.pacman.observation(seen)
    """
    maps = {name: seen[name] for name in ("walls", "food", "capsules", "chunks") if name in seen}
    if "local" in seen:
        maps |= dict(zip(LOCAL_MAPS, seen["local"], strict=True))
    if any(grid.ndim != 2 for grid in maps.values()):
        raise ValueError("only raw and chunked_food observations hold maps; print the others")
    shapes = [grid.shape[0] / grid.shape[1] for grid in maps.values()]
    height = min(PAGE_WIDTH / sum(shapes), 3) + 0.7
    figure, cells = panels(1, len(maps), height=height, width_ratios=shapes)
    for ax, (name, grid) in zip(cells, maps.items(), strict=True):
        ax.pcolormesh(grid.T, cmap="Blues", vmin=-0.1, vmax=1.2, edgecolors="white", lw=0.5)
        ax.set(xticks=[], yticks=[], aspect="equal", xlabel=name)
        ax.spines[:].set_visible(False)
    return figure


def decision(replay: Replay, step: int) -> Figure:
    """The scene before a move, beside the value that the player put on each action.

    Args:
        replay: A game, from `pb.agents.replay`.
        step: Which move, from 0.

    Returns:
        The figure.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0")
        >>> figure = pb.plots.pacman.decision(pb.agents.replay(env, pb.train("expectimax", env)), 4)
    """
    within("step", step, 0, len(replay.actions) - 1)
    figure, (board, bars) = panels(1, 2, height=2.7, width_ratios=(2, 1))
    board.imshow(replay.frame(step))
    board.set_axis_off()
    values, chosen = replay.values[step], replay.actions[step]
    shades = [colour(replay.label) if action == chosen else "#c8c8c8" for action in range(5)]
    drawn = bars.barh(ACTION_NAMES, np.nan_to_num(values), color=shades)
    bars.bar_label(drawn, ["" if np.isnan(v) else f"{v:z.0f}" for v in values], padding=2)
    bars.axvline(0, color=MUTED, lw=0.8)
    bars.margins(x=0.35)
    bars.invert_yaxis()
    valued = not np.isnan(values).all()
    bars.set(xlabel="action value Q(s, a)" if valued else "no action has a value", xticks=[])
    who = "the fallback" if replay.fell_back[step] else replay.label or "the player"
    bars.set_title(plain(f"{who} picks {ACTION_NAMES[chosen]}"), fontsize=10)
    return figure

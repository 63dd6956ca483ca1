"""How well agents play."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from pacbook.intervals import mean_interval, share_interval
from pacbook.plots.style import INK, colours, panels, plain
from pacbook.trajectories.collection import Trajectories


def performance(runs: Mapping[str, Trajectories]) -> Figure:
    """Each agent's win rate, return, score and length, with 95% intervals over its games.

    Args:
        runs: Each agent's games of Pacman, by its name.

    Returns:
        The figure, with a panel for each measure.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0")
        >>> runs = {name: pb.rollout(env, pb.train(name, env)) for name in ("random", "heuristic")}
        >>> figure = pb.plots.pacman.performance(runs)
    """
    measures = {"win rate": "wins", "return": "returns", "score": "scores", "length": "lengths"}
    figure, cells = panels(1, 4, height=1 + 0.28 * len(runs), sharey=True)
    shades = colours(runs)
    for ax, (label, field) in zip(cells, measures.items(), strict=True):
        for name, games in runs.items():
            values = getattr(games, field)
            interval = share_interval(values) if field == "wins" else mean_interval(values)
            ax.barh(plain(name), values.mean(), color=shades[name])
            ax.plot(interval, [plain(name)] * 2, color=INK, lw=1.5, solid_capstyle="butt")
        ax.set_xlabel(label)
        ax.grid(axis="x")
    cells[0].invert_yaxis()
    return figure

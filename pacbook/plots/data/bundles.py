"""Episodes drawn over each other, whatever their states are."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pacbook.plots import grid
from pacbook.plots.diversity.multiples import wrapped
from pacbook.plots.style import INK, PAGE_WIDTH, PALETTE, axes, colours, panels, plain
from pacbook.trajectories import Episodes, Trajectories, as_trajectories

EPISODES_DRAWN = 40
_COLUMNS = 3
_LETTERS_ACROSS = 72


def bundle(
    trajectories: Episodes,
    walls: np.ndarray | None = None,
    *,
    labels: Sequence[str] = (),
    colour: str = PALETTE[0],
    ax: Axes | None = None,
) -> Axes:
    """Up to 40 evenly spaced episodes, each from a dot to a cross.

    Cells are drawn among their `walls`, each episode a little to one side. Vectors show their first
    two coordinates, and single numbers or names are drawn against the step.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        walls: a maze to draw cells in, indexed [x, y].
        labels: names for the two axes.
        colour: of the lines.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> pb.plots.data.bundle([["hall", "desk"], ["hall", "door"]]).get_xlabel()
        'step'
    """
    runs = as_trajectories(trajectories)
    ax = axes(ax) if walls is None else grid.walls(walls, ax=ax)
    rows = np.linspace(0, len(runs) - 1, min(len(runs), EPISODES_DRAWN)).astype(int)
    shifts = np.random.default_rng(0).uniform(-0.3, 0.3, (len(rows), 2))
    planar = runs.states[0].shape[1:] > (1,)
    for row, shift in zip(rows, shifts, strict=True):
        states = runs.states[row]
        if planar:
            x, y = (states[:, :2] + (0 if walls is None else shift)).T
        else:
            x, y = np.arange(len(states)), states.ravel()
            y = np.array([plain(name) for name in y]) if y.dtype.kind == "U" else y
        ax.plot(x, y, color=colour, lw=0.9, alpha=0.45)
        ax.plot(x[:1], y[:1], "o", color=INK, ms=2, zorder=3)
        ax.plot(x[-1:], y[-1:], "x", color=INK, ms=3.5, mew=0.8, zorder=3)
    if walls is None:
        usual = runs.coordinates or ("coordinate 0", "coordinate 1")
        across, up = (labels or (usual if planar else ("step", "state")))[:2]
        ax.set(xlabel=plain(across), ylabel=plain(up))
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=not planar))
    return ax


def bundles(
    agents: Trajectories | Mapping[str, Episodes],
    walls: np.ndarray | None = None,
    *,
    labels: Sequence[str] = (),
) -> Figure:
    """A `bundle` for each agent, on common axes.

    Args:
        agents: a dict from name to episodes, or one `Trajectories` that names its agents.
        walls: a maze to draw cells in, indexed [x, y].
        labels: names for the two axes.

    Returns:
        The figure.

    Example:
        >>> figure = pb.plots.data.bundles({"up": [[0.0, 0.5]], "down": [[0.0, -0.5]]})
    """
    sets = agents.by_agent() if isinstance(agents, Trajectories) else agents
    if not sets:
        raise ValueError("there are no agents to draw")
    columns = min(len(sets), _COLUMNS)
    rows = -(-len(sets) // columns)
    shape = 0.9 if walls is None else walls.shape[1] / walls.shape[0]
    height = rows * (min(shape * PAGE_WIDTH / columns, 3.0) + 0.3) + 0.4
    figure, cells = panels(rows, columns, height=height, sharex=True, sharey=True)
    for ax, (name, shade) in zip(cells, colours(sets).items(), strict=False):
        bundle(sets[name], walls, labels=labels, colour=shade, ax=ax)
        ax.set_title(wrapped(name, _LETTERS_ACROSS // columns))
        if not ax.get_subplotspec().is_first_col():
            ax.set_ylabel("")
    for ax in cells[len(sets) :]:
        ax.set_visible(False)
    return figure

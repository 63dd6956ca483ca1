"""Set a reward and see its policy; or be the tutor, and see your reward inferred."""

import html
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress, groupby
from string import ascii_letters
from typing import NamedTuple, cast

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from pacbook.checks import limit
from pacbook.irl import Demonstration, GridWorld, SampledPosterior, infer
from pacbook.irl.model.gridworld import ACTIONS, MOVES
from pacbook.irl.model.maps import cell_label
from pacbook.irl.model.world import Weights
from pacbook.plots.irl.maps import feature_looks, policy, tint
from pacbook.plots.irl.posteriors import marginals
from pacbook.plots.live import Picture, live
from pacbook.plots.style import WALL

MAX_PAINTED_CELLS = 400

_ARROWS = "↑←↓→"
_PLACE, _WALL, _END, _ERASE = _TOOLS = (
    "place the tutor",
    "paint a wall",
    "make it terminal",
    "erase",
)
_SYMBOLS = dict(zip("osd^*vPXhp", "●■◆▲★▼✚✖⬢⬟", strict=True))
_GLANCE = 100  # iterations behind the first, rough picture
_REFINEMENTS = 3  # of a full run that has not converged


def explore_rewards(world: GridWorld, weights: Weights) -> widgets.VBox:
    """Show a slider for each weight, above the optimal values and policy.

    Args:
        world: the map.
        weights: where the sliders start. Arrows that differ from their policy are orange.

    Returns:
        The widget.

    >>> world = pb.irl.GridWorld.load("default")
    >>> widget = pb.plots.irl.explore_rewards(world, [1, -1, -0.2, -0.4, -0.6])
    """
    first = world.weight_array(weights)
    reach = max(1.0, float(np.abs(first).max()))
    sliders = {
        f"w{index}": widgets.FloatSlider(weight, min=-reach, max=reach, step=0.05, description=name)
        for index, (name, weight) in enumerate(zip(world.feature_names, first, strict=True))
    }

    def draw(**chosen: float) -> Axes:
        ax = Figure((4.8, 3.9)).add_axes((0.05, 0.07, 0.74, 0.9))
        return policy(world, list(chosen.values()), against=first, values=True, ax=ax)

    return live(draw, **sliders)


class _Turn(NamedTuple):
    world: GridWorld
    state: int
    moves: tuple[Demonstration, ...] = ()


class TutorGame(widgets.VBox):
    """Paint a map, move the tutor with the arrows, and watch the posterior narrow.

    Each move is evidence about the map as it then was, so painting keeps the earlier moves. The
    tutor goes where you point, but is read as someone who knows that moves may slip. You can play
    on while the posterior is refined, and "undo" takes back any click.

    Args:
        world: the map to begin with, of at most 400 cells.

    >>> game = pb.plots.irl.TutorGame(pb.irl.GridWorld.parse("features: a apple\\n@ a!"))
    >>> game.moves["RIGHT"].click()
    >>> game.demonstrations, bool(game.posterior.mean[0] > 0)
    ([Demonstration(1 steps: A1 RIGHT)], True)
    """

    def __init__(self, world: GridWorld) -> None:
        limit("cells of a map to paint", world.walls.size, MAX_PAINTED_CELLS)
        if world.mdp.terminal.all():
            raise ValueError("the tutor needs a cell that is neither blocked nor terminal")
        start = world.start
        if start is None or world.mdp.terminal[start]:
            start = int(np.argmin(world.mdp.terminal))
            world = _painted(world, _PLACE, start)
        self._turns = [_Turn(world, start)]
        self._worker = ThreadPoolExecutor(1)
        self._inferred: tuple[Demonstration, ...] | None = None
        brushes = [(f"paint {name}", index) for index, name in enumerate(world.feature_names)]
        self.brush = widgets.Dropdown(
            options=[(tool, tool) for tool in _TOOLS] + brushes, description="a click will"
        )
        width, height = world.shape
        self.cells = {
            (x, y): _button("", partial(self._paint, x * height + y), "36px", cell_label(x, y))
            for y in reversed(range(height))
            for x in range(width)
        }
        self.moves = {
            name: _button(_ARROWS[action], partial(self._move, action), "48px", name)
            for action, name in enumerate(ACTIONS)
        }
        self.undo = _button("undo", self._undo, "70px", "take back the last click")
        self.forget = _button("forget moves", self._forget, "110px", "back to the prior")
        self.picture, self.status, self._listing = Picture(), widgets.HTML(), widgets.HTML()
        wrap = {"flex_flow": "row wrap", "grid_gap": "3px", "margin": "4px 0"}
        columns = {"grid_template_columns": f"repeat({width}, 37px)", "grid_auto_rows": "37px"}
        board = widgets.GridBox(list(self.cells.values()), layout=columns)
        super().__init__(
            [
                self.brush,
                widgets.Box([*self.moves.values(), self.undo, self.forget], layout=wrap),
                widgets.Box([board, self.picture], layout=wrap),
                self.status,
                widgets.Accordion([self._listing], titles=["This game as Python"]),
            ]
        )
        self._show()

    @property
    def world(self) -> GridWorld:
        """The map as it is painted."""
        return self._turns[-1].world

    @property
    def demonstrations(self) -> list[Demonstration]:
        """The moves so far, each on the map as it then was."""
        return list(self._turns[-1].moves)

    @property
    def posterior(self) -> SampledPosterior:
        """The belief after these moves. Asking for it waits until it has been refined."""
        return cast(SampledPosterior, self._work.result())

    def code(self) -> str:
        """Python that makes `world`, `demonstrations` and `posterior` again, without the game."""
        lines = ["import pacbook as pb", "", "demonstrations = []"]
        for world, moves in groupby(self.demonstrations, lambda move: move.world):
            pairs = [move[0] for move in moves]
            lines += [_map_code(world), f"for pair in {pairs}:"]
            lines += ["    demonstrations.append(pb.irl.Demonstration.from_pairs(world, [pair]))"]
        if _map_code(self.world) not in lines[-3:]:
            lines.append(_map_code(self.world))
        where = None if self.demonstrations else "world"
        return "\n".join([*lines, f"posterior = pb.irl.infer({where}, demonstrations)"])

    def _paint(self, cell: int) -> None:
        (world, state, moves), brush = self._turns[-1], self.brush.value
        if brush == _PLACE and world.mdp.terminal[cell]:
            return
        if brush in (_WALL, _END) and cell in (world.start, state):
            return
        self._play(_Turn(_painted(world, brush, cell), cell if brush == _PLACE else state, moves))

    def _move(self, action: int) -> None:
        world, state, moves = self._turns[-1]
        moves = (*moves, Demonstration(world, np.array([state]), np.array([action])))
        x, y = np.clip(world.cells(state) + MOVES[action], 0, np.subtract(world.shape, 1))
        if not world.walls[x, y]:
            state = cast(int, world.start) if world.terminal[x, y] else world.state_index((x, y))
        self._play(_Turn(world, state, moves))

    def _forget(self) -> None:
        self._play(_Turn(self.world, cast(int, self.world.start)))

    def _play(self, turn: _Turn) -> None:
        self._turns.append(turn)
        self._show()

    def _undo(self) -> None:
        self._turns = self._turns[:-1] or self._turns
        self._show()

    def _show(self) -> None:
        turn = self._turns[-1]
        world, looks = turn.world, feature_looks(turn.world)
        for cell, button in self.cells.items():
            held = np.flatnonzero(world.cell_features[cell])
            here, home = (
                cell[0] * world.shape[1] + cell[1] == s for s in (turn.state, world.start)
            )
            marks = "".join(_SYMBOLS[looks[feature][1]] for feature in held)
            marks += "!" * int(world.terminal[cell]) + "@" * home
            shade = to_hex(tuple(tint(looks[held[0]][0]))) if len(held) else "#eeeeee"
            # A button given an empty label keeps showing its old one.
            button.description = "☺" if here else marks or "\N{NO-BREAK SPACE}"
            button.style.button_color = WALL if world.walls[cell] else shade
            button.style.text_color = looks[held[0]][0] if len(held) and not here else "black"
            button.style.font_size = "22px" if here else "13px"
        self._listing.value = f"<pre style='line-height: 1.3'>{html.escape(self.code())}</pre>"
        if turn.moves is not self._inferred:
            self._inferred = turn.moves
            self.status.value = f"Moves: {len(turn.moves)}. Inferring your reward…"
            self._work = self._worker.submit(self._infer, turn)

    def _infer(self, turn: _Turn) -> SampledPosterior | None:
        """Runs beside the kernel, and gives up once the moves have changed."""
        beliefs, said = _ever_better(turn), f"Moves: {len(turn.moves)}."
        self.picture.add_class("pacbook-working")  # `working` would silence the reader's cells too
        try:
            while turn.moves is self._inferred:
                posterior, final = next(beliefs)
                ax = Figure((4.2, 3.2)).add_axes((0.22, 0.15, 0.74, 0.75))
                marginals(posterior, ax=ax).set_title("Your reward", loc="left")
                if not final:
                    ax.set_title("rough: still refining", loc="right", size=9)
                self.picture.show(ax)
                if final and turn.moves is self._inferred:
                    self.picture.remove_class("pacbook-working")
                    self.status.value = html.escape(f"{said} {posterior.verdict()}")
                    return posterior
        except Exception as error:
            self.status.value = html.escape(f"{said} Inference failed: {error}")
            raise
        return None


def _ever_better(turn: _Turn) -> Iterator[tuple[SampledPosterior, bool]]:
    """A glance, and then runs until one converges; each with whether it is the last."""
    run = partial(infer, None if turn.moves else turn.world, list(turn.moves), warn=False)
    yield run(iterations=_GLANCE), False
    posterior = run()
    for _ in range(_REFINEMENTS):
        yield posterior, posterior.converged
        posterior = posterior.refine()
    yield posterior, True


def _painted(world: GridWorld, brush: str | int, state: int) -> GridWorld:
    features, walls, ends = world.cell_features.copy(), world.walls.copy(), world.terminal.copy()
    x, y = world.cells(state)
    walls[x, y] = brush == _WALL and not walls[x, y]
    if brush == _ERASE:
        features[x, y], ends[x, y] = 0, False
    elif brush == _END:
        ends[x, y] = not ends[x, y]
    elif isinstance(brush, int):
        features[x, y, brush] = not features[x, y, brush]
    return GridWorld(
        features,
        world.feature_names,
        walls=walls,
        terminal=ends,
        slip=world.slip,
        discount=world.mdp.discount,
        start=state if brush == _PLACE else world.start,
    )


def _map_code(world: GridWorld) -> str:
    """The map as `GridWorld.parse` reads it, where its text can hold it; else as arrays."""
    names, amounts = world.feature_names, world.cell_features
    settings = {"slip": world.slip, "discount": world.mdp.discount}
    plain_names = all(re.fullmatch(r"[\w -]+", name) and name == name.strip() for name in names)
    if len(names) > len(ascii_letters) or not plain_names or not np.isin(amounts, (0, 1)).all():
        settings["start"] = cast(int, world.start)
        cells = {"walls": np.argwhere(world.walls), "terminal": np.argwhere(world.terminal)}
        options = [f"{key}={np.array(each).tolist()}" for key, each in (cells | settings).items()]
        return f"world = pb.irl.GridWorld({amounts.tolist()}, {names}, {', '.join(options)})"
    symbols = ""
    for name in names:
        initials = re.findall("[A-Za-z]", name[0] + name[0].swapcase() + ascii_letters)
        symbols += next(letter for letter in initials if letter not in symbols)
    start = np.arange(world.walls.size).reshape(world.shape) == world.start
    held = np.dstack([amounts, world.walls, world.terminal, start]).transpose(1, 0, 2)[::-1]
    rows = [["".join(compress(symbols + "#!@", cell)) or "." for cell in row] for row in held]
    lines = ["features: " + ", ".join(map(" ".join, zip(symbols, names, strict=True)))]
    lines += [f"{key}: {value}" for key, value in settings.items()]
    lines += [" ".join(f"{cell:3}" for cell in row).rstrip() for row in rows]
    return "\n".join(['world = pb.irl.GridWorld.parse("""', *lines, '""")'])


def _button(label: str, act: Callable[[], None], width: str, tooltip: str) -> widgets.Button:
    layout = {"width": width, "height": "36px", "padding": "0", "margin": "0"}
    button = widgets.Button(description=label, tooltip=tooltip, layout=layout)
    button.on_click(lambda _: act())
    return button

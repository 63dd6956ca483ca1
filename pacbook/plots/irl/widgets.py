"""Set a reward and see its policy; or be the tutor, and see your reward inferred."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from pacbook.irl.inference.sampling import policy_walk
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import ACTIONS, MOVES, GridWorld
from pacbook.irl.model.maps import cell_label
from pacbook.irl.model.world import Weights
from pacbook.plots.irl.beliefs import marginals
from pacbook.plots.irl.worlds import feature_looks, policy, tint
from pacbook.plots.live import Picture, live
from pacbook.plots.style import WALL, axes

MAX_PAINTED_CELLS = 400

_ARROWS = "↑←↓→"
_TOOLS = ("place the tutor", "paint a wall", "make it terminal", "erase")
_SYMBOLS = dict(zip("osd^*vPXhp", "●■◆▲★▼✚✖⬢⬟", strict=True))


def explore_rewards(world: GridWorld, weights: Weights) -> widgets.VBox:
    """A slider for each weight, above the optimal values and policy.

    Arrows that differ from the policy of the starting `weights` are orange.
    """
    first = world.weight_array(weights)
    reach = max(1.0, float(np.abs(first).max()))
    sliders = {
        f"w{index}": widgets.FloatSlider(weight, min=-reach, max=reach, step=0.05, description=name)
        for index, (name, weight) in enumerate(zip(world.feature_names, first, strict=True))
    }

    def draw(**chosen: float) -> Axes:
        ax = axes(width=4.8, height=3.9)
        ax.figure.set_layout_engine("none")  # type: ignore[union-attr]
        ax.set_position((0.05, 0.07, 0.74, 0.9))
        return policy(world, list(chosen.values()), against=first, values=True, ax=ax)

    return live(draw, **sliders)


class TutorGame(widgets.VBox):
    """Paint a map, move the tutor with the arrows, and watch the posterior narrow.

    Each move is evidence about the map as it then was, so repainting keeps the earlier moves.
    The tutor goes where you point, but is read as someone who knows that moves may slip.
    `world`, `demonstrations` and `posterior` hold the game so far.
    """

    def __init__(self, world: GridWorld) -> None:
        if world.walls.size > MAX_PAINTED_CELLS:
            raise ValueError(f"a map to paint has at most {MAX_PAINTED_CELLS} cells")
        if world.mdp.terminal.all():
            raise ValueError("the tutor needs a cell that is neither blocked nor terminal")
        self.world = world
        self.demonstrations: list[Demonstration] = []
        self._start = int(np.argmin(world.mdp.terminal))
        if world.start is not None and not world.mdp.terminal[world.start]:
            self._start = world.start
        self._state = self._start
        brushes = [(f"paint {name}", index) for index, name in enumerate(world.feature_names)]
        self.brush = widgets.Dropdown(
            options=[(tool, tool) for tool in _TOOLS] + brushes, description="a click will"
        )
        width, height = world.shape
        self.cells = {
            (x, y): _button("", partial(self._paint, x, y), "36px", cell_label(x, y))
            for y in reversed(range(height))
            for x in range(width)
        }
        self.moves = {
            name: _button(_ARROWS[action], partial(self._move, action), "48px", name)
            for action, name in enumerate(ACTIONS)
        }
        self.undo = _button("undo", partial(self._keep, -1), "70px", "take back the last move")
        self.forget = _button("forget all", partial(self._keep, 0), "90px", "back to the prior")
        self.picture = Picture()
        columns = {"grid_template_columns": f"repeat({width}, 37px)", "grid_gap": "1px 0"}
        board = widgets.GridBox(list(self.cells.values()), layout=columns)
        pad = widgets.HBox(
            [*self.moves.values(), self.undo, self.forget],
            layout={"grid_gap": "3px", "margin": "4px 0 8px"},
        )
        self._colour()
        self._infer()
        wrap = {"flex_flow": "row wrap"}
        super().__init__([self.brush, pad, widgets.Box([board, self.picture], layout=wrap)])

    def _paint(self, x: int, y: int) -> None:
        old, brush = self.world, self.brush.value
        state = x * old.shape[1] + y
        if brush == "place the tutor":
            if not old.mdp.terminal[state]:
                self._start = self._state = state
        elif brush not in ("paint a wall", "make it terminal") or state not in (
            self._start,
            self._state,
        ):
            features, walls, ends = old.cell_features.copy(), old.walls.copy(), old.terminal.copy()
            walls[x, y] = brush == "paint a wall" and not walls[x, y]
            if brush == "erase":
                features[x, y], ends[x, y] = 0, False
            elif brush == "make it terminal":
                ends[x, y] = not ends[x, y]
            elif brush != "paint a wall":
                features[x, y, brush] = not features[x, y, brush]
            physics = {"slip": old.slip, "discount": old.mdp.discount}
            self.world = GridWorld(
                features, old.feature_names, walls=walls, terminal=ends, **physics
            )
        self._colour()

    def _move(self, action: int) -> None:
        world = self.world
        self.demonstrations.append(
            Demonstration(world, np.array([self._state]), np.array([action]))
        )
        x, y = np.clip(world.cells(self._state) + MOVES[action], 0, np.subtract(world.shape, 1))
        if not world.walls[x, y]:
            self._state = self._start if world.terminal[x, y] else world.state_index((x, y))
        self._colour()
        self._infer()

    def _keep(self, moves: int) -> None:
        dropped = self.demonstrations[moves:]
        if dropped and not self.world.mdp.terminal[dropped[0].states[0]]:
            self._state = int(dropped[0].states[0])
        del self.demonstrations[moves:]
        self._colour()
        self._infer()

    def _colour(self) -> None:
        world, looks = self.world, feature_looks(self.world)
        tutor = tuple(world.cells(self._state))
        for cell, button in self.cells.items():
            held = np.flatnonzero(world.cell_features[cell])
            marks = "".join(_SYMBOLS[looks[feature][1]] for feature in held)
            shade = to_hex(tuple(tint(looks[held[0]][0]))) if len(held) else "#eeeeee"
            # A button given an empty label keeps showing its old one.
            label = marks + "!" * int(world.terminal[cell]) or "\N{NO-BREAK SPACE}"
            button.description = "☺" if cell == tutor else label
            button.style.button_color = WALL if world.walls[cell] else shade
            button.style.text_color = looks[held[0]][0] if len(held) and cell != tutor else "black"
            button.style.font_size = "22px" if cell == tutor else "13px"

    def _infer(self) -> None:
        shown = self.demonstrations or [Demonstration.from_pairs(self.world, [])]
        self.posterior = policy_walk(None, shown, iterations=1000, warmup=600, chains=8, warn=False)
        title = f"Your reward, roughly, after move {len(self.demonstrations)}"
        ax = axes(width=4.2, height=3.2, title=title)
        ax.figure.set_layout_engine("none")  # type: ignore[union-attr]
        ax.set_position((0.22, 0.15, 0.74, 0.75))
        self.picture.show(marginals(self.posterior, ax=ax))


def _button(label: str, act: Callable[[], None], width: str, tooltip: str) -> widgets.Button:
    layout = {"width": width, "height": "36px", "padding": "0", "margin": "0"}
    button = widgets.Button(description=label, tooltip=tooltip, layout=layout)
    button.on_click(lambda _: act())
    return button

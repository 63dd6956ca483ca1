"""Playing Pacman, and stepping through an agent's game."""

import io

import gymnasium as gym
import ipywidgets as widgets

from pacbook.agents.replays import Replay
from pacbook.pacman import drawing
from pacbook.pacman.env import fresh
from pacbook.pacman.game import ACTION_NAMES
from pacbook.plots.live import Picture, live
from pacbook.plots.pacman.scenes import decision

_PAD = '". North . ." "West Stop East ." ". South . Again"'


class PlayPacman(widgets.VBox):
    """Play with buttons, one step a click, on a copy of the env's game."""

    def __init__(self, env: gym.Env, seed: int = 0) -> None:
        self.env = fresh(env)
        self.picture = Picture()
        self.buttons = {name: _button(name, name) for name in ACTION_NAMES}
        for action, button in enumerate(self.buttons.values()):
            button.on_click(lambda _, action=action: self.move(action))
        again = self.buttons["New game"] = _button("New game", "Again")
        again.on_click(lambda _: self.restart())
        layout = {"grid_template_areas": _PAD, "grid_template_columns": "repeat(4, 100px)"}
        super().__init__([self.picture, widgets.GridBox([*self.buttons.values()], layout=layout)])
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        self.env.reset(seed=seed)
        self._show("")

    def move(self, action: int) -> None:
        if not self.env.scene.outcome:  # a quick click can arrive before its button is disabled
            self._show(f"reward {self.env.step(action)[1]:+g}")

    def _show(self, caption: str) -> None:
        scene, png = self.env.scene, io.BytesIO()
        drawing.picture(self.env.maze, scene, self.env.facing, caption).save(png, "PNG")
        self.picture.show(png.getvalue())
        for name in ACTION_NAMES:
            self.buttons[name].disabled = bool(scene.outcome)


def scrub(replay: Replay, step: int = 0) -> widgets.VBox:
    """A slider through a game, with the player's action values at each step."""
    slider = widgets.IntSlider(step, max=len(replay.actions) - 1, layout={"width": "600px"})
    return live(lambda step: decision(replay, step), step=slider)


def _button(label: str, area: str) -> widgets.Button:
    return widgets.Button(description=label, layout={"grid_area": area, "width": "auto"})

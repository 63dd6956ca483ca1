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
from pacbook.seeds import Seed, seed_number

_PAD = '". North . ." "West Stop East ." ". South . Again"'


class PlayPacman(widgets.VBox):
    """Play with buttons, one step a click, on a copy of the env's game.

    Args:
        env: A Pacman env.
        seed: Decides the ghosts' moves in the first game.

    Example:
        >>> game = pb.plots.pacman.PlayPacman(gym.make("pacbook/Pacman-v0"))
        >>> game.buttons["West"].click()
        >>> game.env.position
        (9, 1)
    """

    def __init__(self, env: gym.Env, seed: Seed = 0) -> None:
        self.env = fresh(env)
        self.picture = Picture()
        self.buttons = {name: _button(name, name) for name in ACTION_NAMES}
        for action, button in enumerate(self.buttons.values()):
            button.on_click(lambda _, action=action: self.move(action))
        again = self.buttons["New game"] = _button("New game", "Again")
        again.on_click(lambda _: self.restart())
        layout = {
            "grid_template_areas": _PAD,
            "grid_template_columns": "repeat(4, minmax(0, 100px))",
        }
        super().__init__([self.picture, widgets.GridBox([*self.buttons.values()], layout=layout)])
        self.restart(seed)

    def restart(self, seed: Seed = None) -> None:
        """Begin a new game."""
        self.env.reset(seed=seed_number(seed))
        self._show("")

    def move(self, action: int) -> None:
        """Play one step, as its button does."""
        if not self.env.scene.outcome:  # a quick click can arrive before its button is disabled
            self._show(f"reward {self.env.step(action)[1]:+g}")

    def _show(self, caption: str) -> None:
        scene, png = self.env.scene, io.BytesIO()
        drawing.picture(self.env.maze, scene, self.env.facing, caption).save(png, "PNG")
        self.picture.show(png.getvalue())
        for name in ACTION_NAMES:
            self.buttons[name].disabled = bool(scene.outcome)


def scrub(replay: Replay, step: int = 0) -> widgets.VBox:
    """A slider through a game, with the player's action values at each step.

    Args:
        replay: A game, from `pb.agents.replay`.
        step: Where the slider starts.

    Returns:
        The widget.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0")
        >>> widget = pb.plots.pacman.scrub(pb.agents.replay(env, pb.train("heuristic", env)))
    """
    slider = widgets.IntSlider(
        step, max=len(replay.actions) - 1, layout={"width": "600px", "max_width": "95%"}
    )
    return live(lambda step: decision(replay, step), step=slider)


def _button(label: str, area: str) -> widgets.Button:
    return widgets.Button(description=label, layout={"grid_area": area, "width": "auto"})

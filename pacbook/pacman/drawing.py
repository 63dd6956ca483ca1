"""A scene as text, as a picture, or as part of an animation."""

import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from pacbook.pacman.engine import EAST, STOP
from pacbook.pacman.game import MOVES, Scene
from pacbook.pacman.maze import Maze

CELL_PIXELS = 24
_MAX_PIXELS = 1024  # larger mazes get smaller cells
_BAR = 22  # pixels under the maze, for the score
_LINE = 340  # pixels that the score, the step, the outcome and a caption need
_FINE = 4  # shapes are drawn this much larger and shrunk, which smooths their edges
_BLUE, _YELLOW, _PELLET, _WHITE = (45, 60, 255), (255, 225, 0), (255, 200, 170), (255, 255, 255)
_GHOSTS = ((255, 30, 30), (0, 230, 255), (255, 160, 230), (255, 165, 50))
_ANGLES = (270, 90, 0, 180)  # of each direction, clockwise from east
_WARNING = 8  # a scared ghost flashes for this many last steps

Colour = tuple[int, int, int]


def text(maze: Maze, scene: Scene) -> str:
    """The scene in .lay symbols, with `g` for a scared ghost, above the score."""
    grid = np.select([maze.walls, scene.food, scene.capsules], ["%", ".", "o"], " ")
    grid[scene.pacman] = "P"
    for place, scared in zip(scene.ghosts, scene.scared, strict=True):
        grid[tuple((place + 0.5).astype(int))] = "g" if scared else "G"
    return "\n".join([*map("".join, grid.T[::-1]), _status(scene), ""])


def cell_pixels(maze: Maze) -> int:
    """The side of a cell in a picture; even, so that half a cell is whole."""
    return min(CELL_PIXELS, _MAX_PIXELS // max(maze.walls.shape) // 2 * 2)


def picture(
    maze: Maze, scene: Scene, facing: int = STOP, caption: str | None = None
) -> Image.Image:
    """The scene as in the arcade, above the score. A caption, even "", widens a narrow picture."""
    size, height = cell_pixels(maze), maze.walls.shape[1]
    image = _backdrop(maze).copy()

    def stamp(sprite: Image.Image, x: float, y: float) -> None:
        image.paste(sprite, (int(x * size), int((height - 1 - y) * size)), sprite)

    for cells, radius in ((scene.food, 0.1), (scene.capsules, 0.28)):
        for x, y in np.argwhere(cells).tolist():
            stamp(_dot(size, radius), x, y)
    gape = 130 if scene.outcome == "lost" else (40, 14)[scene.steps % 2]
    stamp(_pacman(size, EAST if facing == STOP else facing, gape), *scene.pacman)
    for ghost, (place, timer) in enumerate(zip(scene.ghosts, scene.scared, strict=True)):
        pale = timer <= _WARNING and timer % 2
        colour = _GHOSTS[ghost % len(_GHOSTS)] if not timer else _WHITE if pale else _BLUE
        stamp(_ghost(size, colour, int(scene.headings[ghost]), bool(timer)), *place)
    if caption is not None and image.width < _LINE:
        margin = (_LINE - image.width) // 2
        image = ImageOps.expand(image, (margin, 0))
    pen, font, line = ImageDraw.Draw(image), _font(), image.height - _BAR // 2 - 2
    status = _status(scene)
    if pen.textlength(status, font) + size > image.width:
        status = f"score {scene.score}"
    pen.text((size // 2, line), status, _WHITE, font, anchor="lm")
    pen.text((image.width - size // 2, line), caption or "", _YELLOW, font, anchor="rm")
    return image


def animation(frames: Sequence[Image.Image], fps: float) -> bytes:
    """A looping GIF that rests on its first and last frames."""
    shades = np.linspace(0, 1, 4)[:, None, None] * [_BLUE, _YELLOW, _PELLET, _WHITE, *_GHOSTS]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.unique(shades.reshape(-1, 3).astype(np.uint8), axis=0).tobytes())
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [round(1000 / fps)] * len(frames)
    durations[0], durations[-1] = 600, 2000
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return buffer.getvalue()


def _status(scene: Scene) -> str:
    return f"score {scene.score}   step {scene.steps}   {scene.outcome}".rstrip()


@lru_cache(maxsize=1)
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)


@lru_cache(maxsize=8)
def _backdrop(maze: Maze) -> Image.Image:
    """Walls as rounded outlines: the contour of a blurred copy of the wall map."""
    size = cell_pixels(maze)
    solid = np.kron(maze.walls.T[::-1], np.ones((size, size), dtype=np.float32))
    level = ndimage.gaussian_filter(solid, size / 5, mode="constant")
    glow = np.clip(1.6 - np.abs(level - 0.8) / 0.07, 0, 1)
    pixels = (np.round(3 * glow)[..., None] / 3 * _BLUE).astype(np.uint8)
    return Image.fromarray(np.pad(pixels, ((0, _BAR), (0, 0), (0, 0))))


def _canvas(size: int) -> tuple[Image.Image, ImageDraw.ImageDraw, int]:
    image = Image.new("RGBA", (size * _FINE, size * _FINE))
    return image, ImageDraw.Draw(image), size * _FINE


def _disc(unit: int, x: float, y: float, radius: float) -> list[float]:
    return [unit * (x - radius), unit * (y - radius), unit * (x + radius), unit * (y + radius)]


@lru_cache
def _dot(size: int, radius: float) -> Image.Image:
    image, pen, unit = _canvas(size)
    pen.ellipse(_disc(unit, 0.5, 0.5, radius), _PELLET)
    return image.reduce(_FINE)


@lru_cache
def _pacman(size: int, facing: int, gape: int) -> Image.Image:
    image, pen, unit = _canvas(size)
    pen.pieslice(
        _disc(unit, 0.5, 0.5, 0.48), _ANGLES[facing] + gape, _ANGLES[facing] - gape, _YELLOW
    )
    return image.reduce(_FINE)


@lru_cache
def _ghost(size: int, colour: Colour, heading: int, scared: bool) -> Image.Image:
    image, pen, unit = _canvas(size)
    pen.pieslice(_disc(unit, 0.5, 0.48, 0.45), 180, 360, colour)
    hem = [(0.05 + 0.15 * k, 0.8 if k % 2 else 0.98) for k in range(7)]
    pen.polygon([(unit * x, unit * y) for x, y in [(0.05, 0.47), *hem, (0.95, 0.47)]], colour)
    right, up = MOVES[heading] * 0.07
    for x in (0.32, 0.68):
        if scared:
            pen.ellipse(_disc(unit, x, 0.4, 0.08), _PELLET if colour == _BLUE else _GHOSTS[0])
        else:
            pen.ellipse(_disc(unit, x, 0.42, 0.15), _WHITE)
            pen.ellipse(_disc(unit, x + right, 0.42 - up, 0.08), _BLUE)
    return image.reduce(_FINE)

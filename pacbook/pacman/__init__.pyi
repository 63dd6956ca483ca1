from .env import PacmanEnv as PacmanEnv
from .game import ACTION_NAMES as ACTION_NAMES
from .game import Rewards as Rewards
from .game import Scene as Scene
from .maze import Maze as Maze
from .observations import MODES as MODES

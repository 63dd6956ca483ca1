from .results import performance as performance
from .scenes import decision as decision
from .scenes import observation as observation
from .scenes import scene as scene
from .widgets import PlayPacman as PlayPacman
from .widgets import scrub as scrub

"""How many different ways a set of trajectories holds. Nothing here knows of Pacman."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

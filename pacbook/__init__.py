"""What reward curves hide: how many ways an agent has, and what reward explains them."""

import gymnasium
import lazy_loader

# Names load on first use (see __init__.pyi), so that importing costs little more than Gymnasium.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    id="pacbook/Pacman-v0",
    entry_point="pacbook.pacman.env:PacmanEnv",
    vector_entry_point="pacbook.pacman.vector:PacmanVectorEnv",
)

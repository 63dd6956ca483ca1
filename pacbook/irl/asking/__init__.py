"""Choosing what to ask the tutor: designed maps, lotteries, votes and information gain."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

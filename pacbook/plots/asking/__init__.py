"""Figures for asking the tutor, and for the routes that a posterior allows."""

from pacbook.plots.asking.maps import corridor_walk, gains, lotteries, routes
from pacbook.plots.asking.races import race
from pacbook.plots.asking.tastes import tastes

__all__ = ["corridor_walk", "gains", "lotteries", "race", "routes", "tastes"]

"""A first look at anyone's trajectories."""

from pacbook.plots.data.bundles import bundle, bundles

__all__ = ["bundle", "bundles"]

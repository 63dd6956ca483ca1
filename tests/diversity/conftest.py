import numpy as np
import pytest
from scipy.sparse import csgraph


@pytest.fixture(scope="session")
def corridors():
    """Routes of these lengths from state 0 to state 1 that share nothing else, and distances."""

    def build(*lengths):
        inner = np.split(2 + np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
        routes = [np.array([0, *cells, 1]) for cells in inner]
        links = np.zeros((2 + sum(lengths),) * 2)
        for route in routes:
            links[route[:-1], route[1:]] = 1
        return routes, csgraph.shortest_path(links, directed=False)

    return build

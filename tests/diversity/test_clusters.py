import numpy as np

import pacbook as pb


def test_modes_are_the_known_routes(corridors):
    (a, b, c), distances = corridors(20, 25, 30)
    runs = pb.Trajectories([c, a, b, np.repeat(a, 2), b, a], wins=[0, 1, 1, 1, 0, 1])
    modes = pb.diversity.modes(runs, distances)
    assert modes.labels.tolist() == [3, 1, 2, 1, 2, 1]
    assert modes.labels[modes.order].tolist() == [1, 1, 1, 2, 2, 3]
    assert modes.table["win rate"].tolist() == [1, 0.5, 0]
    assert modes.labels[modes.table["typical"]].tolist() == [1, 2, 3]
    assert len(pb.diversity.modes([a], distances)) == 1

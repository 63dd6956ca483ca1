import numpy as np
import pytest

import pacbook as pb

LINE = abs(np.arange(9.0)[:, None] - np.arange(9))


def dawdle(route, generator, pauses=0.0, back_steps=0.0):
    walked = [route[0]]
    for state in route[1:]:
        walked += [state, walked[-1], state] if generator.random() < back_steps else [state]
        walked += [state] * (generator.geometric(1 - pauses) - 1)
    return walked


@pytest.mark.parametrize("count", range(1, 9))
@pytest.mark.parametrize("growth", [0, 4])
@pytest.mark.parametrize(("pauses", "back_steps"), [(0, 0), (0.3, 0), (0.3, 0.05)])
def test_disjoint_routes_are_counted(corridors, count, growth, pauses, back_steps):
    routes, distances = corridors(*(13 + growth * np.arange(count)))
    generator = np.random.default_rng(count)
    episodes = [dawdle(route, generator, pauses, back_steps) for route in routes * 8]
    assert pb.route_score(episodes, distances).score == pytest.approx(count, rel=0.05)


def test_a_reverse_is_another_route_and_shares_count(corridors):
    (a, b, c), distances = corridors(20, 20, 20)
    assert pb.route_score([a, a[::-1]], distances).score == pytest.approx(2, rel=0.01)
    uneven = pb.route_score([a] * 7 + [b] * 2 + [c], distances)
    assert uneven.score == pytest.approx(1 / (0.49 + 0.04 + 0.01), rel=0.01)


def test_a_trip_down_a_dead_end_is_part_of_the_route():
    assert pb.route_score([[0, 1], [*range(9), *range(7, 0, -1)]], LINE).score > 1.9


def test_pace_does_not_count_in_a_continuous_space():
    def arc(times, sign):
        return np.stack([np.cos(np.pi * times), sign * np.sin(np.pi * times)], axis=1)

    paces = [np.linspace(0, 1, 200), np.linspace(0, 1, 500) ** 3]
    episodes = [arc(times, sign) for times in paces for sign in (1, -1)]
    assert pb.route_score(episodes, "euclidean").score == pytest.approx(2, rel=0.02)

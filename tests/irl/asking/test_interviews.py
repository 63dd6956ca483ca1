import numpy as np
import pytest

from pacbook.irl import Demonstration, GridWorld, Tutor
from pacbook.irl.asking import CorridorMap, Interview, Person, estimate_error, estimate_slip


def test_answers_follow_the_tutors_chances_and_the_maps(world, truth):
    tutor = Tutor(world, truth, error=0.3)
    answers = Interview(tutor).ask(world, ["D7"] * 20_000)
    state = world.state_index("D7")
    assert np.bincount(answers.actions) / 20_000 == pytest.approx(
        tutor.probabilities[state], abs=0.01
    )
    expected = tutor.probabilities[state] @ world.mdp.transitions[4 * state : 4 * state + 4]
    landed = np.bincount(answers.next_states, minlength=64) / 20_000
    assert landed == pytest.approx(expected, abs=0.01)


def test_a_tutor_takes_its_weights_to_another_map(world, truth):
    other = GridWorld.random(6, seed=1)
    states = np.flatnonzero(~other.mdp.terminal)
    answers = Interview(Tutor(world, truth, error=0)).ask(other, states)
    q = other.solve(truth).q
    assert q[states, answers.actions] == pytest.approx(q[states].max(axis=1))


def test_a_person_sees_labels_and_may_answer_by_name(world):
    person = Person(lambda _, cell: "left" if cell == "D7" else 0)
    answers = Interview(person).ask(world, ["D7", (1, 0)])
    assert list(answers) == [("D7", "LEFT"), ("A2", "UP")]


def test_bad_questions_and_answers_are_named(world, tutor, small):
    with pytest.raises(ValueError, match="A1 is terminal"):
        Interview(tutor).ask(world, ["A1"])
    with pytest.raises(ValueError, match="not a cell"):
        Interview(tutor).ask(world, ["Z9"])
    with pytest.raises(TypeError, match="list of states"):
        Interview(tutor).ask(world, "D7")
    with pytest.raises(ValueError, match="the tutor's features"):
        Interview(tutor).ask(small, [0])
    with pytest.raises(TypeError, match="ask a Tutor"):
        Interview([1, -1])
    with pytest.raises(ValueError, match="unknown action 'north'"):
        Interview(Person(lambda *_: "north")).ask(world, ["D7"])
    with pytest.raises(ValueError, match="LEFT is not legal"):
        Interview(Person(lambda *_: "LEFT")).ask(CorridorMap(), ["B1"])


@pytest.mark.parametrize("slip", [0.0, 0.05, 0.2])
def test_slip_and_error_are_estimated_without_bias_among_walls(truth, slip):
    maze = GridWorld.random(6, 3, walls=12, slip=slip, seed=2)
    states = np.tile(np.flatnonzero(~maze.mdp.terminal), 2000)
    answers = Interview(Tutor(maze, truth, error=0.15)).ask(maze, states)
    assert estimate_slip(answers).value == pytest.approx(slip, abs=0.004)
    assert estimate_error(answers, truth).value == pytest.approx(0.15, abs=0.006)


def test_a_rate_that_nothing_shows_is_unknown(world, tutor):
    estimate = estimate_error(tutor.demonstrate(), np.zeros(5))
    assert estimate.steps == 0 and np.isnan(estimate.value) and "unknown" in repr(estimate)
    with pytest.raises(ValueError, match="next_states"):
        estimate_slip(Demonstration.from_pairs(world, [("D7", "UP")]))

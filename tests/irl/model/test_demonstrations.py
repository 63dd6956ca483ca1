import numpy as np
import pytest

from pacbook import irl
from pacbook.irl.model.demonstrations import as_demonstrations

PAIRS = [[("D7", "DOWN"), ("C7", "LEFT")], [("E2", "DOWN")]]


@pytest.mark.parametrize(
    "given",
    [PAIRS[0], [((6, 3), 2), ([6, 2], "left")], np.array([[51, 2], [50, 1]]), [PAIRS[0]]],
)
def test_every_way_to_write_pairs(world, given):
    assert [list(demo) for demo in as_demonstrations(world, given)] == PAIRS[:1]


def test_a_demonstration_slices_like_a_list(demo):
    assert list(demo[3:6]) == list(demo)[3:6]


def test_bad_pairs_name_the_demonstration_and_the_step(garden):
    with pytest.raises(ValueError, match="demonstration 1, step 1: cell B2 is blocked"):
        as_demonstrations(garden, [[("A1", 0)], [("A1", 0), ("B2", 0)]])
    with pytest.raises(ValueError, match="step 0: action UP is not legal in state B2"):
        irl.Demonstration(garden, [4], [0])
    with pytest.raises(ValueError, match="step 1: state -1 is not from 0 to 11"):
        irl.Demonstration(garden, [0, -1], [0, 0])


def test_worlds_are_never_mixed_up_silently(world, demo, stroll):
    with pytest.raises(ValueError, match="no demonstration was given in this world"):
        as_demonstrations(irl.GridWorld.random(), demo)
    with pytest.raises(ValueError, match="the same features"):
        as_demonstrations(world, [demo, stroll])
    assert as_demonstrations(irl.GridWorld.load(), demo) == [demo]


def test_unseen_actions_are_summed_over(world, true):
    walk, model = ["D7", "D6", "E6", "E6"][:3], irl.Boltzmann(4, 0.1, softness=0.5)
    demo, chances = (
        irl.Demonstration.from_states(world, walk),
        world.action_probabilities(true, model),
    )
    moves = world.mdp.transitions.toarray().reshape(64, 4, 64)
    expected = (chances[demo.states] * moves[demo.states, :, demo.next_states]).sum(axis=1)
    mixed = [demo, irl.Demonstration.from_pairs(world, [("D7", "UP")])]
    total = np.log(expected).sum() + np.log(chances[demo.states[0], 0])
    assert irl.log_likelihood(world, true, mixed, model) == pytest.approx(total)
    with pytest.raises(ValueError, match="needs every action"):
        irl.policy_loss(world, true, demo)


def test_a_walk_of_states_may_restart_but_not_jump(world):
    assert len(irl.Demonstration.from_states(world, ["A2", "A1", "D7", "D6"])) == 2
    assert len(irl.Demonstration.from_states(world, ["A3", "A2", "D7", "D6"])) == 2
    with pytest.raises(ValueError, match="step 1: the walk cannot lead from A3 to D7"):
        irl.Demonstration.from_states(world, ["A2", "A3", "D7"])

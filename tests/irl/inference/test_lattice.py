import copy
import itertools
from functools import partial

import joblib
import numpy as np
import pytest
from arviz_stats.base import array_stats

from pacbook import irl

TEXTBOOK = {"likelihood": irl.DEFAULT_LIKELIHOOD, "step": 0.1}
PRIORS = [
    irl.Uniform(),
    irl.Gaussian(),
    irl.Beta(),
    irl.Mixture([irl.Gaussian(std=0.2), irl.Beta()]),
    irl.Uniform().restricted([[0, 1, -1], [0, -1, 1]]),
]


def test_the_exact_posterior_matches_brute_force(garden, stroll):
    model, prior = irl.Boltzmann(5, 0.1), irl.Gaussian(mean=[0.5, 0, -0.5])
    masses = np.exp(prior.on_lattice(3, 0.5).log_masses)
    odds = np.einsum("i,j,k->ijk", *masses)
    for point in itertools.product(range(5), repeat=3):
        q = garden.solve(np.array(point) / 2 - 1).q
        odds[point] *= model.probabilities(q)[stroll.states, stroll.actions].prod()
    exact = irl.exact_posterior(garden, stroll, likelihood=model, prior=prior, step=0.5)
    assert exact.probabilities == pytest.approx(odds / odds.sum(), rel=1e-4)
    assert exact.map.tolist() == [i / 2 - 1 for i in np.unravel_index(odds.argmax(), odds.shape)]
    assert exact.draw(20_000).mean(axis=0) == pytest.approx(exact.mean, abs=0.02)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("model", [irl.DEFAULT_LIKELIHOOD, irl.EpsilonGreedy(0.1)])
def test_samples_match_the_exact_posterior(garden, stroll, prior, model):
    exact = irl.exact_posterior(garden, stroll, prior=prior, likelihood=model, step=0.1)
    sampled = irl.policy_walk(
        garden, stroll, prior=prior, likelihood=model, step=0.1, iterations=40_000, warn=False
    )
    assert sampled.mean == pytest.approx(exact.mean, abs=0.03)
    assert sampled.std == pytest.approx(exact.std, abs=0.03)
    assert sampled.log_posterior.max() == pytest.approx(exact.log_posterior.max(), abs=1e-3)


@pytest.mark.parametrize("moves", ["plain", "mixed"])
def test_the_edges_of_the_box_get_their_share(garden, moves):
    posterior = irl.policy_walk(
        garden, [], **TEXTBOOK | {"step": 0.5}, moves=moves, iterations=30_000, warn=False
    )
    assert posterior.marginals == pytest.approx(np.full((3, 5), 0.2), abs=0.015)


@pytest.mark.parametrize("options", [TEXTBOOK, {}])
def test_defaults_converge_on_the_default_map(world, demo, true, options):
    posterior = irl.policy_walk(world, demo, **options)
    assert posterior.rhat.max() < 1.02
    assert posterior.ess.min() >= 400
    assert irl.policy_loss(world, posterior.map, demo) <= irl.policy_loss(world, true, demo)


def test_a_narrow_mode_is_not_missed(world, true):
    long = irl.Tutor(world, true).demonstrate(steps=200, seed=2019)
    exact = irl.exact_posterior(world, long, **TEXTBOOK | {"step": 0.2})
    for seed in range(6):
        found = irl.policy_walk(world, long, **TEXTBOOK | {"step": 0.2}, seed=seed)
        assert found.mean == pytest.approx(exact.mean, abs=0.06)


def test_intervals_cover_as_often_as_they_claim(garden):
    rng, claimed, covered = np.random.default_rng(0), [], []
    for weights in irl.Uniform().sample(150, 3, seed=rng):
        shown = irl.Tutor(garden, weights, likelihood=irl.DEFAULT_LIKELIHOOD).demonstrate(seed=rng)
        posterior = irl.policy_walk(
            garden, shown, iterations=1000, seed=rng, warn=False, **TEXTBOOK
        )
        low, high = posterior.interval(0.6).T
        claimed.append(((low <= posterior.samples) & (posterior.samples <= high)).mean())
        covered.append((low <= weights) & (weights <= high))
    assert np.mean(claimed) >= 0.6
    assert np.mean(covered) == pytest.approx(np.mean(claimed), abs=0.06)


def test_a_chain_does_not_depend_on_the_pieces_that_it_is_run_in(garden, stroll):
    def walk(chunk):
        world = copy.copy(garden)
        world.planner = garden.planner._replace(chunk=chunk)
        return irl.policy_walk(world, list(stroll), iterations=300, warn=False, **TEXTBOOK).samples

    assert (walk(7) == walk(10_000)).all()


@pytest.mark.parametrize("options", [TEXTBOOK, {"warmup": 80}])
def test_seeds_repeat(world, demo, options):
    runs = [
        irl.policy_walk(world, demo, iterations=50, seed=s, warn=False, **options)
        for s in (1, 1, 2)
    ]
    assert runs[0].samples.shape == (4, 50, 5)
    assert (runs[0].samples == runs[1].samples).all()
    assert (runs[0].samples != runs[2].samples).any()


def test_threads_do_not_matter(world, demo):
    tables = []
    for threads in (1, 3):
        with joblib.parallel_config(n_jobs=threads):
            tables.append(
                irl.exact_posterior(world, demo, **TEXTBOOK | {"step": 0.25}).log_posterior
            )
    assert (tables[0] == tables[1]).all()


@pytest.mark.parametrize("options", [{"iterations": 300}, {"iterations": 1, "chains": 1}])
@pytest.mark.parametrize("model", [TEXTBOOK, {}])
def test_a_run_that_has_not_converged_says_so(world, demo, options, model):
    with pytest.warns(RuntimeWarning, match="has not converged"):
        posterior = irl.policy_walk(world, demo, moves="plain", warmup=0, **options, **model)
    assert not posterior.converged
    assert "has not converged" in repr(posterior)


def test_arviz_reads_the_samples(garden, stroll):
    posterior = irl.policy_walk(garden, stroll, **TEXTBOOK)
    nettle = posterior.to_arviz()["posterior"]["nettle"]
    assert array_stats.ess(nettle) == pytest.approx(posterior.ess[1])
    assert array_stats.rhat(nettle) == pytest.approx(posterior.rhat[1], abs=0.005)


@pytest.mark.parametrize("model", [TEXTBOOK, {}])
def test_constraints_too_tight_for_rejection_still_give_a_start(model):
    world = irl.GridWorld.random(3, {f"f{i}": 1 for i in range(14)})
    falling = irl.Uniform().restricted(-np.diff(np.eye(14), axis=0), at_least=0.1)
    posterior = irl.policy_walk(
        world, [], prior=falling, iterations=100, warmup=50, warn=False, **model
    )
    assert (np.diff(posterior.samples) < -0.09).all()


@pytest.mark.parametrize("infer", [irl.policy_walk, irl.exact_posterior])
@pytest.mark.parametrize("model", [TEXTBOOK, {"step": 0.5}])
def test_posteriors_save_and_load_whole(tmp_path, garden, stroll, infer, model):
    posterior, path = infer(garden, stroll, **model), tmp_path / "p.npz"
    posterior.save(path)
    loaded = irl.load_posterior(path)
    assert (repr(loaded), loaded.problem) == (repr(posterior), posterior.problem)
    assert (loaded.draw(50) == posterior.draw(50)).all()
    assert (loaded.predict(garden) == posterior.predict(garden)).all()
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="cut off"):
        irl.load_posterior(path)


def test_feature_names_stay_text():
    world = irl.GridWorld.parse("features: a <b>bold</b>\n. a")
    assert "<b>" not in irl.exact_posterior(world, [("A1", "RIGHT")])._repr_html_()


@pytest.mark.parametrize(
    "search",
    [
        irl.anneal,
        irl.restart_walks,
        partial(irl.anneal, schedule=irl.michini_how_schedule),
    ],
)
def test_searches_find_the_mode(garden, stroll, search):
    mode, exact = (
        search(garden, stroll, **TEXTBOOK),
        irl.exact_posterior(garden, stroll, **TEXTBOOK),
    )
    assert mode.log_posterior == pytest.approx(exact.log_posterior.max(), abs=1e-3)
    point = tuple(exact.values.searchsorted(mode.weights))
    assert exact.log_posterior[point] == pytest.approx(mode.log_posterior, abs=1e-3)


def test_the_ratio_is_raised_to_one_over_the_temperature(garden, stroll):
    hot = irl.anneal(
        garden,
        stroll,
        likelihood=irl.Boltzmann(12),
        step=0.1,
        schedule=lambda i: 2,
        iterations=150_000,
    )
    exact = irl.exact_posterior(garden, stroll, likelihood=irl.Boltzmann(12), step=0.1)
    flattened = irl.ExactPosterior(exact.problem, exact.log_posterior / 2)
    assert hot.path[0].mean(axis=0) == pytest.approx(flattened.mean, abs=0.03)
    assert (np.diff(irl.anneal(garden, stroll, schedule=lambda i: 0).trace) >= 0).all()


def test_each_restart_begins_at_the_last_result(garden, stroll):
    mode = irl.restart_walks(
        garden, stroll, walks=2, iterations=200, moves="plain", seed=1, **TEXTBOOK
    )
    best = mode.path[0, np.flatnonzero(mode.trace[0] >= mode.trace[0].max() - 1e-6)[-1]]
    assert np.abs(mode.path[1, 0] - best).sum() < 0.11


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iterations": 0}, "iterations must be"),
        ({"chains": 2.5}, "chains must be"),
        ({"moves": "big"}, "moves is"),
        ({"start": [2, 0, 0]}, "from -1 to 1"),
        ({"prior": irl.Uniform().restricted([1, 0, 0], 2)}, "meet the prior's constraints"),
        ({"prior": irl.Uniform().restricted([1, 0, 0]), "start": [-1, 0, 0]}, "start breaks"),
    ],
)
@pytest.mark.parametrize("model", [TEXTBOOK, {}])
def test_bad_options_name_their_cause(garden, stroll, options, message, model):
    with pytest.raises(ValueError, match=message):
        irl.policy_walk(garden, stroll, **options, **model)


@pytest.mark.parametrize("step", [0.1, None])
def test_a_flawless_tutor_cannot_contradict_itself(step):
    world = irl.GridWorld.parse("features: a apple\n. a")
    both = [("A1", "LEFT"), ("A1", "RIGHT")]
    options = {"likelihood": irl.EpsilonGreedy(0), "prior": irl.Uniform().restricted([1], 0.1)}
    for infer in (irl.policy_walk, irl.exact_posterior, irl.anneal):
        with pytest.raises(ValueError, match="no weights under which"):
            infer(world, both, step=step, **options)


def test_chains_that_never_moved_have_not_converged(garden):
    long = irl.Tutor(garden, [0.9, -0.3, -0.1], likelihood=irl.Boltzmann(10)).demonstrate(
        steps=2000
    )
    with pytest.warns(RuntimeWarning, match="never moved"):
        stuck = irl.policy_walk(garden, long, likelihood=irl.Boltzmann(1000), step=0.5)
    assert stuck.std.max() == 0


@pytest.mark.parametrize("given", [None, irl.Boltzmann(10, 0.05)])
def test_an_exact_posterior_is_no_surer_than_its_lattice(garden, given):
    true = np.array([1, -0.349, -0.151])
    long = irl.Tutor(garden, true, likelihood=irl.Boltzmann(10, 0.05)).demonstrate(steps=20_000)
    exact = irl.exact_posterior(garden, long, likelihood=given)
    low, high = exact.interval().T
    assert ((low <= true) & (true <= high)).all()
    assert (high - low).max() <= 0.5
    assert "more than this lattice can hold" in repr(exact)

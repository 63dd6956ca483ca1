"""Do large problems converge, and how quickly?

    python tests/benchmarks/large_posteriors.py rewards|features|map [SIDE]

`rewards` gives every state its own reward, beside the same model in NumPyro: `pip install numpyro`.
Seconds are of the processor, summed over threads, and leave out pacbook's compiling.
"""

import sys
import time

import numpy as np

from pacbook import irl

TASTES = [1, -1, -0.2, -0.4, -0.6]


def walks(tutor, count, steps):
    rng = np.random.default_rng(1)
    starts = rng.integers(tutor.world.mdp.states, size=count)
    return [tutor.demonstrate(start, steps, rng) for start in starts]


def timed(name, world, demos):
    start = time.process_time()
    posterior = irl.infer(world, demos, warn=False)
    seconds = time.process_time() - start
    rate = posterior.least_ess / seconds
    print(f"{name}: {seconds:.1f} s, {rate:.2f} effective samples a second. {posterior.verdict()}")
    return posterior


def numpyro_rate(world, demos, draws):
    """The default model, solved by Newton's method and differentiated through its last step."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from arviz_stats.base import array_stats
    from numpyro import distributions, infer

    numpyro.enable_x64()
    states = world.mdp.states
    moves = jnp.array(world.mdp.discount * world.mdp.transitions.toarray().reshape(states, 4, -1))
    counts = np.zeros((states, 4))
    for demo in demos:
        np.add.at(counts, (demo.states, demo.actions), 1)

    def newton(values, rewards, softness):
        q = rewards[:, None] + moves @ values
        policy = jax.lax.stop_gradient(jax.nn.softmax(q / softness))
        system = jnp.eye(states) - jnp.einsum("sa,sat->st", policy, moves)
        residual = softness * jax.nn.logsumexp(q / softness, axis=1) - values
        return values + jnp.linalg.solve(system, residual)

    def model():
        weights = numpyro.sample("weights", distributions.Normal(jnp.zeros(states), 1))
        scores = numpyro.sample("tutor", distributions.Normal(jnp.zeros(3), 1))
        softness, lapse = jax.nn.sigmoid(5 * scores[1]), jax.nn.sigmoid(-3 + 1.75 * scores[2])
        direction = numpyro.deterministic("direction", weights / jnp.linalg.norm(weights))
        rewards = jnp.exp(4 + 3 * scores[0]) * direction
        fixed = jax.lax.stop_gradient((rewards, softness))
        _, values = jax.lax.while_loop(
            lambda pair: jnp.abs(pair[0] - pair[1]).max() > 1e-3 + 1e-9 * jnp.abs(pair[1]).max(),
            lambda pair: (pair[1], newton(pair[1], *fixed)),
            (jnp.ones(states), jnp.zeros(states)),
        )
        q = rewards[:, None] + moves @ newton(values, rewards, softness)
        chances = (1 - lapse) * jax.nn.softmax(q) + lapse / 4
        numpyro.factor("choices", (counts * jnp.log(chances)).sum())

    begin = infer.init_to_value(values={"tutor": jnp.array([-1.0, 0, 0])})
    sampler = infer.NUTS(model, max_tree_depth=8, init_strategy=begin)
    run = infer.MCMC(sampler, num_warmup=draws, num_samples=draws, progress_bar=False)
    start = time.process_time()
    run.run(jax.random.key(0))
    found = np.hstack([run.get_samples()[name] for name in ("direction", "tutor")])
    seconds = time.process_time() - start
    rate = array_stats.ess(found[None], chain_axis=0, draw_axis=1).min() / seconds
    print(f"NumPyro, one chain: {seconds:.1f} s, {rate:.2f} effective samples a second")
    return found[:, :states].mean(axis=0)


def rewards(side=12):
    grid = irl.GridWorld.random(side, side**2 // 14, terminal=None)
    world, true = grid.reward_per_state(), grid.features[:, 0] @ TASTES
    demos = walks(irl.Tutor(world, true, likelihood=irl.Boltzmann(5, softness=1)), 100, 20)
    irl.infer(world, demos[:1], iterations=4, chains=1, sampler="nuts", warn=False)
    posterior = timed(f"{side**2} rewards", world, demos)
    agreement = np.corrcoef(posterior.mean, true)[0, 1]
    print(f"fits: {posterior.fits}; correlation with the truth {agreement:.2f}", flush=True)
    peer = numpyro_rate(world, demos, 400)
    print(f"correlation of the two means {np.corrcoef(posterior.mean, peer)[0, 1]:.3f}")


def features(side=10):
    world = irl.GridWorld.random(side, {f"feature {n}": 6 for n in range(40)}, terminal=None)
    true = np.random.default_rng(0).uniform(-1, 1, 40)
    for likelihood in (irl.Boltzmann(5), irl.EpsilonGreedy(0.05)):
        demos = walks(irl.Tutor(world, true, likelihood=likelihood), 50, 10)
        irl.infer(world, demos[:1], iterations=4, chains=1, sampler="nuts", warn=False)
        timed(f"40 features, {likelihood}", world, demos)


def large_map(side=100):
    irl.infer(irl.GridWorld.load(), [], iterations=4, warn=False)
    world = irl.GridWorld.random(side, side**2 // 15)
    timed(f"{side} x {side}", world, irl.Tutor(world, TASTES).demonstrate((side // 2,) * 2))


if __name__ == "__main__":
    {"rewards": rewards, "features": features, "map": large_map}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )

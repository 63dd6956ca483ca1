import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np
from pacbook import irl

world = irl.GridWorld.load()
irl.exact_posterior, irl.policy_walk, irl.anneal
many = ",".join(f"{chr(0x4E00 + i)} f{i}" for i in range(9000))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
for too_large in [
    lambda: irl.GridWorld.random(100_000),
    lambda: irl.GridWorld.parse("features: a apple\\n" + (". " * 1000 + "\\n") * 1000),
    lambda: irl.GridWorld.parse(f"features: {many}" + ("\\n" + ". " * 400) * 400),
    lambda: irl.GridWorld.random(400, {f"f{i}": 1 for i in range(9000)}),
    lambda: irl.exact_posterior(world, [], step=0.01),
    lambda: irl.exact_posterior(irl.GridWorld.random(50), [], step=0.1),
    lambda: irl.policy_walk(irl.GridWorld.random(200, discount=0.99999), []),
    lambda: irl.policy_walk(world, [], iterations=10**9),
    lambda: irl.anneal(world, [], iterations=10**9),
    lambda: world.q_values(np.zeros((2 * 10**6, 5))),
]:
    try:
        too_large()
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap reads /proc")
def test_input_past_a_limit_is_refused_before_it_takes_memory():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=90)
    assert run.returncode == 0, run.stderr
    assert ["past the limit" in line for line in run.stdout.splitlines()] == [True] * 10

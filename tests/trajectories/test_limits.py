import subprocess
import sys

import pytest

pytest.importorskip("resource")

# Each of these would need gigabytes if it were attempted.
SCRIPT = """
import resource, sys
from pathlib import Path

import gymnasium as gym, numpy as np, pandas, pyarrow as pa, pyarrow.parquet, scipy.spatial
import pacbook as pb, pacbook.reach, pacbook.io.reading

folder = Path(sys.argv[1])
with (folder / "huge.csv").open("wb") as file:
    file.truncate(2 * 10**9)
with pa.parquet.ParquetWriter(folder / "huge.parquet", pa.schema({"step": pa.bool_()})) as writer:
    for _ in range(21):
        writer.write_table(pa.table({"step": np.zeros(10**6, bool)}))
env = gym.make("FrozenLake-v1")
points = np.random.default_rng(0).random((1, 20_000, 2))
pb.tvs([[0]], [[0]]), pb.pacman.Maze  # load their code before the cap
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)

for attempt in (
    lambda: pb.read_trajectories(folder / "huge.csv"),
    lambda: pb.read_trajectories(folder / "huge.parquet"),
    lambda: pb.pacman.Maze.load(folder / "huge.csv"),
    lambda: pb.pacman.Maze.parse(("%" * 5000 + "\\n") * 5000),
    lambda: pb.tvs(np.arange(40_000).reshape(-1, 1) // [1, 200] % 200, 1 - np.eye(200)),
    lambda: pb.tvs([np.zeros(50_000, int)], [[0]]),
    lambda: pb.rollout(env, lambda _: 0, episodes=10**9),
    lambda: pb.Trajectories([np.broadcast_to(0, 10**9)]),
    lambda: pb.reach.index_states(np.broadcast_to(0.0, (10**5, 10**4)), "euclidean"),
    lambda: pb.reach.index_states([np.broadcast_to(0.0, (10**4, 2))] * 10**5, "euclidean"),
    lambda: pb.time_to_reach(np.broadcast_to(False, (10**5, 10**5))),
    lambda: pb.time_to_reach(np.broadcast_to(0, (10**5, 10**5))),
    lambda: pb.reach.index_states(points, "euclidean").distances(),
    lambda: pb.reach.index_states(points, lambda a, b: 1),
):
    try:
        attempt()
        print("accepted")
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is set through /proc")
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert ["past the limit" in line for line in done.stdout.splitlines()] == [True] * 14

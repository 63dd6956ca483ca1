import io
import os
import subprocess
import sys

import numba

from pacbook import jit

MODULE = "from pacbook.jit import compiled\n{}\n@compiled()\ndef {}():\n    return {}\n"


def test_the_cache_is_reused_until_a_distant_callee_changes(tmp_path):
    (tmp_path / "top.py").write_text(MODULE.format("from mid import mid", "top", "mid()"))
    (tmp_path / "mid.py").write_text(MODULE.format("from low import low", "mid", "low()"))
    report = "from top import top; print(top(), len(top.stats.cache_hits))"

    def run():
        return subprocess.check_output([sys.executable, "-c", report], cwd=tmp_path).split()

    (tmp_path / "low.py").write_text(MODULE.format("", "low", 1))
    assert (run(), run()) == ([b"1", b"0"], [b"1", b"1"])
    (tmp_path / "low.py").write_text(MODULE.format("", "low", 22))
    assert run() == [b"22", b"0"]


def run(folder, code, **variables):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)


def test_a_constant_from_another_file_is_never_stale(tmp_path):
    (tmp_path / "top.py").write_text(MODULE.format("from mid import mid", "top", "mid()"))
    (tmp_path / "mid.py").write_text(MODULE.format("from rules import SCARE", "mid", "SCARE"))
    for value in (40, 41):
        (tmp_path / "rules.py").write_text(f"SCARE = {value}")
        assert int(run(tmp_path, "from top import top; print(top())")) == value


def test_code_runs_with_nowhere_to_cache_it(tmp_path):
    # A file where a folder should be stops root too, which permissions would not.
    (tmp_path / "top.py").write_text(MODULE.format("", "top", 7))
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert int(run(tmp_path, "from top import top; print(top())", **homes)) == 7


def test_a_person_is_told_once_why_the_first_call_waits(monkeypatch):
    stream = io.StringIO()
    monkeypatch.setattr(jit, "watched_stream", lambda: stream)
    monkeypatch.setattr(jit._NOTICE, "said", False)
    for module in ("elsewhere", "pacbook.first", "pacbook.second"):
        assert not stream.getvalue() or module == "pacbook.second"
        namespace = {"__name__": module}
        exec("def one(): return 1", namespace)
        numba.njit(namespace["one"])()
    assert stream.getvalue().count("compiling") == 1


def test_every_part_runs_uncompiled(tmp_path):
    code = """if True:
    import gymnasium as gym, pacbook as pb
    env = gym.make("pacbook/Pacman-v0", layout="tiny", ghosts=0, max_steps=20)
    runs = pb.rollout(env, pb.train("q_learning", env, episodes=2), 2)
    paths = [[(0, 0.5), (1, 2)], [(0, 0), (4, 3)]]
    pb.tvs(runs, env), pb.tvs(paths), pb.route_score(runs, env), pb.route_score(paths)
    world = pb.irl.GridWorld.parse("features: a apple, b bog\\n@ b a")
    short = {"iterations": 4, "warmup": 4, "chains": 1, "warn": False}
    print(len(pb.irl.policy_walk(world, [("A2", "LEFT")], **short).mean))
    """
    assert int(run(tmp_path, code, NUMBA_DISABLE_JIT="1")) == 2

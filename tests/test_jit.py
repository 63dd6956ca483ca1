import subprocess
import sys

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

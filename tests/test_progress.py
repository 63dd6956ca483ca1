import io

from pacbook import progress


def test_only_the_outermost_bar_shows(monkeypatch):
    stream = io.StringIO()
    monkeypatch.setattr(progress, "watched_stream", lambda: stream)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 1e-9)
    outer, seen = progress.progress(range(2), description="outer"), []
    for _ in outer:
        inner = progress.progress(range(3), description="inner")
        seen += list(inner)
        inner.refresh(), outer.refresh()
    assert seen == [0, 1, 2] * 2
    assert "outer" in stream.getvalue() and "inner" not in stream.getvalue()


def test_a_batch_run_shows_no_bar():
    assert progress.progress(range(2), description="work").disable

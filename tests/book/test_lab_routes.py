import pytest

SOURCE = """
# %%
import numpy as np
import pacbook as pb

rng, x = np.random.default_rng(0), np.linspace(0, 1, 30)
arcs = [np.c_[x, h * np.sin(np.pi * x)] + rng.normal(0, 0.01, (30, 2)) for h in [-0.3, 0.3] * 9]

# %%
pb.plots.diversity.browse_modes(pb.diversity.modes(arcs))
"""


def test_the_mode_browser_starts_over_when_the_mode_changes(lab):
    expect = pytest.importorskip("playwright.sync_api").expect
    lab.run(SOURCE)
    widget = lab.widget("browse_modes")
    mode, member = widget.locator(".widget-readout").all()
    lab.assert_redraws(widget, lambda: lab.drag(widget, 0.5, slider=1))
    expect(member).to_have_text("5")
    lab.assert_redraws(widget, lambda: lab.drag(widget, 0.95, slider=0))
    expect(mode).to_have_text("2")
    expect(member).to_have_text("1")

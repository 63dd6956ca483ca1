"""The explorer of the scores, in JupyterLab."""

import numpy as np

import pacbook as pb

SETUP = """
import numpy as np
import pacbook as pb

runs = [np.random.default_rng(row).integers(6, size=8 + row % 5) for row in range(24)]
reach = abs(np.arange(6.0)[:, None] - np.arange(6))
"""


def test_the_calls_that_the_explorer_shows_give_its_numbers(lab):
    lab.run(f"# %%{SETUP}# %%\npb.plots.diversity.explore(runs, reach, band=0.5, q=1)")
    widget, names = lab.widget("diversity.explore"), {"np": np, "pb": pb}
    exec(SETUP, names)
    calls = widget.locator("pre")
    calls.filter(has_text="band=0.5, q=1)").wait_for()
    for slider, share, shown in ((1, 0.01, "band=0, q=1)"), (2, 0.99, "band=0, q=np.inf)")):
        lab.assert_redraws(widget, lambda at=(share, slider): lab.drag(widget, *at))
        lines = calls.filter(has_text=shown).inner_text().splitlines()
        assert len(lines) == 2
        for line in lines:
            assert shown in line and line.endswith(f"# {eval(line, names).score:.2f}")
    lab.assert_no_errors()

import io
import json

import nbformat
import numpy as np
import pandas as pd
import pytest

import pacbook as pb
from pacbook.book import chapter, marks


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(chapter, "display", lambda bundle, **rest: bundles.append(bundle | rest))
    return bundles


@pytest.fixture
def book(tmp_path):
    with pb.plots.style.plt.rc_context():
        yield pb.book.Chapter("77_trial", {"output": str(tmp_path)})


def test_names_stay_text_in_html_and_spreadsheets(book, shown, tmp_path):
    table = pd.DataFrame({"=x": [-1.0, -0.001]}, pd.Index(["=1+1", "<b>"], name="agent"))
    book.table(table, "t")
    assert "&lt;b&gt;" in shown[0]["text/html"] and "-0.00" not in shown[0]["text/plain"]
    saved = (tmp_path / "data/results/77_trial/t.csv").read_text()
    assert saved == "agent,'=x\n'=1+1,-1\n<b>,-0.001\n"


def test_names_stay_text_in_plots():
    table = pd.DataFrame({"x": [0, 1] * 2, "y": 1.0, "who": ["_mine"] * 2 + [r"$\oops$"] * 2})
    ax = pb.plots.charts.curve(table, "x", "y", "who")
    pb.plots.style.entitle(ax, r"$\oops$")
    assert len(ax.get_legend().get_texts()) == 2
    ax.figure.savefig(io.BytesIO())  # raises where a label is parsed as maths


def test_json_is_strict_and_takes_numpy_values(book, tmp_path):
    book.save({"a": np.float64(1 / 3), "b": np.arange(2), "c": np.nan}, "v.json")
    saved = json.loads((tmp_path / "data/results/77_trial/v.json").read_text())
    assert saved == {"a": 0.333333, "b": [0, 1], "c": None}


def test_a_name_cannot_lead_out_of_the_chapters_folder(book):
    with pytest.raises(ValueError, match="outside"):
        book.save({}, "../../mine.json")


def test_an_agent_keeps_its_colour_and_others_avoid_it():
    colours = pb.plots.style.colours(["mine", "Q-learning", "yours"])
    assert colours["Q-learning"] == pb.plots.style.colour("q_learning")
    assert len(set(colours.values())) == 3


def unmet(shown):
    return marks.unmet_in(nbformat.from_dict({"cells": [{"outputs": shown}]}))


@pytest.mark.parametrize(
    "holds", [True, np.True_, np.array(True), [True, np.ones(2) > 0], pd.DataFrame({0: [True]})]
)
def test_a_claim_that_holds_is_shown_as_it_is(book, shown, holds):
    book.claim(holds, "It *wins*.", otherwise="It loses.")
    assert shown[0]["text/markdown"] == "It *wins*." and unmet(shown) == []


@pytest.mark.parametrize(
    "holds",
    [
        *(False, np.False_, None, np.nan, pd.NA, [], np.array([]), np.array([1, np.nan])),
        *(pd.Series([True, None], dtype="boolean"), pd.DataFrame({"a": [True, False]})),
        *({"a": False}, (truth for truth in (True, False))),
    ],
)
def test_a_claim_that_fails_says_so_and_is_marked(book, shown, holds):
    book.claim(holds, "It wins.")
    assert "does not hold here" in shown[0]["text/markdown"] and unmet(shown) == ["It wins."]


@pytest.mark.parametrize(("holds", "title"), [(True, "It wins"), (np.nan, "Wins")])
def test_a_title_states_its_finding_only_where_it_holds(book, shown, holds, title):
    ax = pb.plots.style.axes()
    book.figure(ax, "wins", "Wins", finding=(holds, "It wins"))
    assert ax.figure.get_suptitle() == shown[0]["metadata"]["image/png"]["alt"] == title
    assert unmet(shown) == ([] if holds is True else ["It wins"])

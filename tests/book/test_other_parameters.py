"""Every chapter runs to its end at other parameters, injected or edited into its source.

settings/NN.yaml lists a chapter's runs. Each has `injected` values, `edited` lines for the
parameters cell or both, and may `replace` other text of the source. `make test` tries the first,
or the long trials' first seeds, and `make test-long` all. `pytest -s` shows what each run says.
"""

import re
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import yaml

from pacbook.book import project
from pacbook.book.execution import execute

SOURCES = project.chapters(project.SHIPPED)
EXTRAS = {"10": ("tslearn", "dtaidistance"), "14": ("stable_baselines3", "sb3_contrib")}
FIRST_SEEDS = {
    "06_irl_pipelines": {"seeds": 1, "baseline_seeds": 1},
    "07_asking_the_tutor": {"runs": 1, "lottery_runs": 1},
    "08_rewards_and_routes": {"runs": 1},
}


def runs_of(chapter):
    path = Path(__file__).with_name("settings") / f"{chapter[:2]}.yaml"
    return yaml.safe_load(path.read_text(encoding="utf-8")) if path.exists() else []


def edit(text, run):
    head, marker, rest = text.partition('# %% tags=["parameters"]')
    for line in run.get("edited", "").splitlines():
        name, value = (part.strip() for part in line.split("=", 1))
        declaration = re.search(rf"^({name}: [^=]+= ).*", rest, re.MULTILINE)
        assert declaration, f"there is no parameter {name}"
        rest = rest.replace(f"\n{declaration[0]}", f"\n{declaration[1]}{value}", 1)
    text = head + marker + rest
    for old, new in run.get("replace", {}).items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize("chapter", SOURCES)
def test_each_chapters_first_run_is_of_both_kinds(chapter):
    assert runs_of(chapter)[0].keys() >= {"injected", "edited"}


@pytest.mark.parametrize(
    ("chapter", "run"),
    [
        pytest.param(
            chapter,
            run,
            id=f"{chapter}-{number}",
            marks=pytest.mark.long if number or chapter in FIRST_SEEDS else (),
        )
        for chapter in SOURCES
        for number, run in enumerate(runs_of(chapter))
    ],
)
def test_a_chapter_runs_to_its_end(chapter, run, tmp_path, monkeypatch):
    if not all(map(find_spec, EXTRAS.get(chapter[:2], ()))):
        pytest.skip("the chapter's extra is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # at these sizes, workers cost more than they do
    source = tmp_path / f"{chapter}.py"
    source.write_text(edit(SOURCES[chapter].read_text(encoding="utf-8"), run), encoding="utf-8")
    notebook = execute(source, run.get("injected", {}), 600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    for output in outputs:
        print(output.get("text") or output.data.get("text/plain"))
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert list(tmp_path.iterdir()) == [source], "without `output`, a chapter writes nothing"


@pytest.mark.parametrize("chapter", FIRST_SEEDS)
def test_the_first_seeds_of_the_long_trials_give_the_stored_rows(chapter, checkout, tmp_path):
    execute(SOURCES[chapter], FIRST_SEEDS[chapter] | {"output": str(tmp_path)}, 600)
    tables = list(checkout.glob(f"data/results/{chapter}/*_by_seed.csv"))
    assert tables
    for table in tables:
        stored, rerun = pd.read_csv(table), pd.read_csv(tmp_path / table.relative_to(checkout))
        stored = stored[stored["seed"] <= rerun["seed"].max()].reset_index(drop=True)
        pd.testing.assert_frame_equal(rerun, stored, check_dtype=False, atol=1e-4, obj=table.name)

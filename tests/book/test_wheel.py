"""The wheel, away from the checkout. `.ci/installs` goes further, with clean environments."""

import os
import subprocess
import sys
import zipfile

import pytest


def test_a_wheel_writes_the_book_into_an_empty_folder(checkout, tmp_path):
    pytest.importorskip("hatchling")
    site, empty = tmp_path / "site", tmp_path / "empty"
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=checkout, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    (empty / "notebooks").mkdir(parents=True)
    edited = empty / "notebooks" / "10_benchmarks.py"
    edited.write_text(
        "# %%\nimport pacbook as pb\n"
        "print(pb.book.example('runs.csv'), pb.pacman.Maze.load('small').walls.shape)\n"
        "print(pb.irl.GridWorld.load('default').shape)\n"
    )
    command = [sys.executable, "-c", "from pacbook.book.cli import main; exit(main())"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([*command, "build", "10"], cwd=empty, env=environment, check=True)
    assert "site/pacbook/book/shipped" in edited.with_suffix(".ipynb").read_text()
    for folder, pattern in (("notebooks", "0*.py"), ("data", "*.*")):
        written = {path.name: path.read_bytes() for path in (empty / folder).glob(pattern)}
        assert written == {p.name: p.read_bytes() for p in (checkout / folder).glob(pattern)}
    assert (site / "pacbook" / "py.typed").exists() and not list(site.rglob("*.ipynb"))

"""`overlap` and `most_diverse` on people's handwriting and cursor paths, against their labels.

python tests/benchmarks/overlap_on_real_paths.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

import pacbook as pb


def labelled(file):
    episodes = pd.read_csv(file).groupby("episode", sort=False)
    paths = pb.Trajectories([rows[["x", "y"]].to_numpy() for _, rows in episodes])
    return paths, episodes["label"].first().to_numpy()


def handwriting_trial(paths, shapes, seed):
    """Four drawings each of 8 shapes against the other three of 5 of them, and of 2 more shapes."""
    rng = np.random.default_rng(seed)
    drawings = [
        rng.permutation(np.flatnonzero(shapes == s)) for s in rng.permutation(np.unique(shapes))
    ]
    shown = np.concatenate([rows[:4] for rows in drawings[:8]])
    own = np.concatenate([rows[4:] for rows in drawings[3:10]])
    found = pb.diversity.overlap(paths[own], paths[shown])
    # One drawing each of 7 shapes, among all those of 3 others.
    rare = np.concatenate([rows[:1] for rows in drawings[:7]] + drawings[7:10])
    chosen = rare[pb.diversity.most_diverse(paths[rare], count=10)]
    return {
        "recall": found.recall,
        "true recall": 5 / 8,
        "precision": found.precision,
        "true precision": 5 / 7,
        "reference judged rightly": np.mean(found.covered == np.isin(shapes[shown], shapes[own])),
        "shapes among 10 chosen": len(set(shapes[chosen])),
        "shapes among 10 at random": len(set(shapes[rng.choice(rare, 10, replace=False)])),
    }


def cursor_trial(paths, buttons, seed):
    """A random half against the other, whole and with only the paths to one button."""
    shown, own = np.split(np.random.default_rng(seed).permutation(len(paths)), 2)
    whole = pb.diversity.overlap(paths[own], paths[shown])
    left = pb.diversity.overlap(paths[own[buttons[own] == "left"]], paths[shown])
    return {
        "recall, half against half": whole.recall,
        "precision, half against half": whole.precision,
        "recall, left button only": left.recall,
        "share of the left button": np.mean(buttons[shown] == "left"),
    }


if __name__ == "__main__":
    real = Path(__file__).resolve().parents[3] / "shared/reference/real"
    for name, trial, seeds in (("handwriting", handwriting_trial, 40), ("cursor", cursor_trial, 4)):
        paths, labels = labelled(real / f"{name}.csv.gz")
        trials = pd.DataFrame(trial(paths, labels, seed) for seed in range(seeds))
        print(trials.agg(["mean", "min", "max"]).T.round(2), end="\n\n")

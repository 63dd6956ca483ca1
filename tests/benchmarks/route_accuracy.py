"""Routes counted and grouped on labelled paths, by pacbook and by what a user would otherwise do.

    python tests/benchmarks/route_accuracy.py [sets of each size]

The handwriting is the LASA set (Khansari-Zadeh and Billard), read from ../shared. The peers are the
Vendi score on tslearn's global alignment kernel, at tslearn's own choice of sigma, and tslearn's
DTW with scikit-learn's HDBSCAN. Each runs at its defaults.
"""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import pacbook as pb

HERE = Path(__file__).resolve().parent
CASES = runpy.run_path(str(HERE / "route_cases.py"))


def by_route_score(paths):
    return pb.route_score(paths).score, None


def by_modes(paths):
    found = pb.diversity.modes(paths)
    return (found.table["episodes"] > 1).sum(), found.labels


def by_vendi_on_gak(paths):
    from tslearn.metrics import cdist_gak, sigma_gak
    from tslearn.utils import to_time_series_dataset

    series = to_time_series_dataset(paths)
    kernel = cdist_gak(series, sigma=sigma_gak(series, random_state=0))
    return pb.vendi_score(np.clip((kernel + kernel.T) / 2, 0, 1)), None


def by_dtw_and_hdbscan(paths):
    from sklearn.cluster import HDBSCAN
    from tslearn.metrics import cdist_dtw

    labels = HDBSCAN(metric="precomputed", copy=True).fit_predict(cdist_dtw(paths))
    # Where it finds no cluster, all is "noise", which counts as one group.
    return max(labels.max() + 1, 1), labels


METHODS = {
    "route score": by_route_score,
    "modes": by_modes,
    "Vendi on GAK": by_vendi_on_gak,
    "DTW and HDBSCAN": by_dtw_and_hdbscan,
}


def adjusted_rand_index(truth, found):
    table = pd.crosstab(truth, found).to_numpy()
    both, rows, columns, every = (
        (n * (n - 1)).sum() for n in (table, table.sum(1), table.sum(0), table.sum())
    )
    chance = rows * columns / every
    return 1.0 if rows == columns == both else (both - chance) / ((rows + columns) / 2 - chance)


def handwriting(reference, sets, seed=1000):
    episodes = pd.read_csv(reference / "real/handwriting.csv.gz").groupby("episode")
    paths = [rows[["x", "y"]].to_numpy() for _, rows in episodes]
    labels, rng = episodes["label"].first().to_numpy(), np.random.default_rng(seed)
    for shapes in np.repeat([1, 2, 4, 8], sets):
        rows = np.flatnonzero(np.isin(labels, rng.choice(np.unique(labels), shapes, replace=False)))
        yield f"handwriting, {shapes}", [paths[row] for row in rows], labels[rows]


def simulated(sets, seed=1000):
    rng = np.random.default_rng(seed)
    for name in np.repeat(["crossing", "road"], sets):
        yield f"simulated {name}", *CASES[name](rng, count=200)


def errors(data, methods=METHODS):
    """For each set and method, |log(count / classes)| and the adjusted Rand index."""
    rows = []
    for name, paths, labels in data:
        classes = (np.unique(labels, return_counts=True)[1] > 1).sum()
        for method in methods:
            count, found = METHODS[method](paths)
            index = np.nan if found is None else adjusted_rand_index(labels, found)
            rows.append((name, method, abs(np.log(count / classes)), index))
    return pd.DataFrame(rows, columns=["data", "method", "count error", "Rand index"])


if __name__ == "__main__":
    sets = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    written = errors(handwriting(HERE.parents[2] / "shared/reference", sets))
    table = pd.concat(
        [written, written.assign(data="handwriting"), errors(simulated(sets // 5 + 1))]
    )
    print(table.groupby(["data", "method"]).mean().unstack().round(3).to_string())

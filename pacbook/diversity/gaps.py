"""Groups with gaps between them, from distances alone."""

import numpy as np

_EVIDENCE = 0.0  # in nats, beyond what the luckiest gap among so many items has by chance
_CONTRAST = 1.75  # a gap is at least this many times the spacing on either side


def groups_by_gaps(
    distances: np.ndarray, counts: np.ndarray, grain: float, gulf: float
) -> np.ndarray:
    """A group number for each item, of which there are `counts` copies.

    Links of the minimum spanning tree join groups, shortest first. A link up to `grain` always
    joins, and one beyond `gulf` never. In between it is a gap if both sides are too tight for it
    to be chance: n items spread evenly over a width w leave a gap g beside them with a probability
    of (1 + g / w)^-(n - 1).
    """
    items, parents = _spanning_tree(distances)
    links = distances[items, parents]
    labels = np.arange(len(distances))
    members = [[item] for item in labels]
    sizes, widths, lengths = counts.astype(float), np.zeros(len(labels)), np.zeros(len(labels))
    for link in np.argsort(links, kind="stable")[: np.count_nonzero(links <= gulf)]:
        gap, sides = links[link], labels[[items[link], parents[link]]]
        if gap > grain:
            spacing = lengths[sides] / np.maximum(sizes[sides] - 1, 1)
            surplus = np.maximum(gap - spacing, 0) / (widths[sides] + grain / 4)
            evidence = (sizes[sides] - 1) * np.log1p(surplus) - np.log(sizes[sides].sum())
            if evidence.min() > _EVIDENCE and gap > _CONTRAST * spacing.max():
                continue
        small, large = sorted(sides, key=lambda group: len(members[group]))
        across = distances[np.ix_(members[small], members[large])].max()
        widths[large] = max(across, *widths[sides])
        lengths[large], sizes[large] = lengths[sides].sum() + gap, sizes[sides].sum()
        labels[members[small]] = large
        members[large] += members[small]
    return np.unique(labels, return_inverse=True)[1]


def _spanning_tree(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each link, by Prim's algorithm, which unlike SciPy's copies no matrix."""
    size = len(distances)
    order, parents = np.zeros(size, np.intp), np.zeros(size, np.intp)
    nearest, outside = np.full(size, np.inf), np.ones(size, bool)
    for place in range(1, size):
        last = order[place - 1]
        outside[last], nearest[last] = False, np.inf
        closer = outside & (distances[last] < nearest)
        nearest[closer], parents[closer] = distances[last][closer], last
        order[place] = nearest.argmin()
    return order[1:], parents[order[1:]]


def silhouettes(
    distances: np.ndarray, counts: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's mean distance to the rest of its group, and its silhouette (Rousseeuw).

    An item that is alone in its group has the silhouette 0, and with one group all have NaN.
    """
    sizes = np.bincount(groups, counts)
    own, other = np.empty(len(groups)), np.empty(len(groups))
    for item, group in enumerate(groups):
        sums = np.bincount(groups, distances[item] * counts)
        own[item], sums[group] = sums[group] / max(sizes[group] - 1, 1), np.inf
        other[item] = (sums / sizes).min()
    if len(sizes) == 1:
        return own, np.full(len(groups), np.nan)
    return own, (other - own) / np.maximum(other, own) * (sizes[groups] > 1)

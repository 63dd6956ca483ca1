"""Groups with gaps between them, from distances alone.

Links of the minimum spanning tree join groups, shortest first, unless a link is a gap: too long,
beside the groups at its two ends, to be chance.
"""

from dataclasses import dataclass

import numpy as np

_FALSE_GAPS = 0.05  # the share of gaps that may be chance (Benjamini and Hochberg)
_CONTRAST = 1.6  # a gap is at least this many times the links on either side
_NEARBY = 8  # members that show how tight a group is beside a link
_MOST_COMPANY = 8


@dataclass
class _Group:
    members: list[int]
    size: int
    width: float = 0.0
    links: float = 0.0  # their total length
    spacings: float = 0.0  # the same, before links were lengthened for want of company


def groups_by_gaps(
    distances: np.ndarray, counts: np.ndarray, grain: float, gulf: float
) -> np.ndarray:
    """A group number for each item, of which there are `counts` copies.

    Groups within about `grain` of each other always join, and beyond `gulf` never.
    """
    links = [link for link in _spanning_tree(distances, counts, gulf) if link[0] <= gulf]
    hoped = max(len(distances) // 3, 1)
    while True:  # the more gaps there are, the less evidence each one needs
        needed = np.log(len(distances) / hoped / _FALSE_GAPS)
        labels, found = _joined(distances, counts, links, grain, needed)
        if found >= hoped or hoped == 1 or not found:
            return np.unique(labels, return_inverse=True)[1]
        hoped = found


def _joined(
    distances: np.ndarray,
    counts: np.ndarray,
    links: list[tuple[float, int, int]],
    grain: float,
    needed: float,
) -> tuple[np.ndarray, int]:
    """Each item's group, and the number of links that had the evidence `needed` of a gap."""
    labels, gaps = np.arange(len(distances)), 0
    groups = [_Group([item], count) for item, count in enumerate(counts.tolist())]
    for length, *ends in links:
        sides = [groups[labels[end]] for end in ends]
        small, large = sorted(sides, key=lambda group: len(group.members))
        across = distances[np.ix_(small.members, large.members)]
        # One stray midway between two groups halves the link between them.
        wide = length > grain or (length > grain / 2 and across.mean() > 2 * grain)
        if wide and _evidence(length, sides, ends, distances, counts, grain) > needed:
            gaps += 1
            continue
        labels[small.members] = labels[large.members[0]]
        large.members += small.members
        large.size += small.size
        large.width = max(across.max(), small.width, large.width)
        large.links += small.links + length
        large.spacings += small.spacings + distances[ends[0], ends[1]]
    return labels, gaps


def _evidence(
    length: float,
    sides: list[_Group],
    ends: list[int],
    distances: np.ndarray,
    counts: np.ndarray,
    grain: float,
) -> float:
    """Minus the log of the chance of such a link, were there no gap.

    Items spread evenly over a width w, with m spaces among them, leave a gap g with the chance
    (1 + g / w)^-m. Noise adds to every distance alike, so the usual spacing comes off both g and w.
    """
    if any(length * (side.size - 1) <= _CONTRAST * side.links for side in sides):
        return 0.0
    spaces = sum(side.size - 1 for side in sides)
    gap = length - sum(side.links for side in sides) / spaces
    spacing = sum(side.spacings for side in sides) / spaces
    nearby = [
        np.array(side.members)[np.argsort(distances[end, side.members], kind="stable")[:_NEARBY]]
        for side, end in zip(sides, ends, strict=True)
    ]
    whole = [(side.size, side.width) for side in sides]
    local = [(counts[part].sum(), distances[np.ix_(part, part)].max()) for part in nearby]
    sizes, widths = np.array([whole, local]).transpose(2, 0, 1)
    widths = np.maximum(widths - spacing, 0) + grain / 6
    together = (sizes - 1).sum(axis=1) * np.log1p(gap / widths.sum(axis=1))
    # The thin tail of a dense group is no group of its own, so the weaker side has a say.
    weaker = ((sizes - 1) * np.log1p(gap / widths)).min(axis=1)
    return float(np.minimum(together, 2 * weaker).max())


def _spanning_tree(
    distances: np.ndarray, counts: np.ndarray, gulf: float
) -> list[tuple[float, int, int]]:
    """Each link's length and ends, shortest first, by Prim's algorithm: SciPy's copies the matrix.

    In a large set no link is shorter than the way to its ends' few nearest neighbours (HDBSCAN's
    mutual reachability), so that a thin trail of strays does not bridge a gap.
    """
    size = len(distances)
    company = min(size // 100, _MOST_COMPANY)
    lonely = np.array([np.partition(row, company)[company] for row in distances], float)
    lonely = np.minimum(lonely, gulf) * (counts <= company)
    nearest, parents, outside = np.full(size, np.inf), np.zeros(size, int), np.ones(size, bool)
    links, last = [], 0
    for _ in range(size - 1):
        outside[last], nearest[last] = False, np.inf
        row = distances[last]
        lengths = np.maximum(np.maximum(row, lonely), lonely[last])
        lengths += 1e-6 * (row - lengths)  # equal links go to the truly nearer item
        closer = outside & (lengths < nearest)
        nearest[closer], parents[closer] = lengths[closer], last
        last = int(nearest.argmin())
        links.append((float(nearest[last]), last, int(parents[last])))
    return sorted(links)


def silhouettes(
    distances: np.ndarray, counts: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's mean distance to the rest of its group, and its silhouette (Rousseeuw).

    A lone item has the silhouette 0, and is no rival to groups. With one group, all have NaN.
    """
    sizes = np.bincount(groups, counts)
    own, other = np.empty(len(groups)), np.empty(len(groups))
    rivals = sizes > 1 if np.count_nonzero(sizes > 1) > 1 else sizes > 0
    for item, group in enumerate(groups):
        sums = np.bincount(groups, distances[item] * counts)
        own[item], sums[group] = sums[group] / max(sizes[group] - 1, 1), np.inf
        other[item] = (sums / sizes)[rivals].min()
    if len(sizes) == 1:
        return own, np.full(len(groups), np.nan)
    return own, (other - own) / np.maximum(other, own) * (sizes[groups] > 1)

# %% [markdown]
# # 11. What is a route, when no two paths are the same?
#
# In a maze, two games can be identical. A robot, a car or a hand never does the same thing twice,
# and its sensor adds differences of its own. Yet we look at a tangle of tracks and see three routes
# at once. This chapter teaches a program to see them too. We start with the obvious method, watch
# it fail, and mend it a step at a time until it is `pb.route_score`.

# %%
import ipywidgets as widgets
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from scipy import ndimage

import pacbook as pb

# %% tags=["parameters"]
boats: int = 20  # in each channel
noise: float = 1.0  # of the position sensor, in metres
glitches: float = 0.25  # the share of tracks that have one wild sample
seed: int = 0
output: str = ""  # a folder for this run's figures and tables

# %%
book = pb.book.Chapter("11_noisy_paths", globals())
plots, style = pb.plots.diversity, pb.plots.style
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A river with two islands
#
# Boats cross 100 metres of water, by one of three channels. Each skipper has a pace of their own,
# swings wide a little early or late, and lies at the far jetty for a while with the logger running.
# The logger is noisy, and now and then reports a place that is far away.


# %%
def voyage(swing: float, noise: float = noise, glitches: float = glitches) -> np.ndarray:
    moving = np.linspace(0, 1, rng.integers(60, 200)) ** rng.uniform(0.6, 1.7)
    along = np.r_[moving, np.ones(rng.integers(300))]
    across = swing * np.sin(np.pi * along ** rng.uniform(0.9, 1.1))
    track = np.c_[100 * along, across] + rng.normal(0, noise, (len(along), 2))
    if rng.random() < glitches:
        track[rng.integers(len(track))] += rng.choice([-1, 1], 2) * rng.uniform(100, 400, 2)
    return track


channels = np.tile([-30, 0, 30], boats)
tracks = [voyage(channel + rng.normal(0, 1.5)) for channel in channels]


# %%
def river(tracks: list[np.ndarray], ax: Axes | None = None) -> Axes:
    ax = style.axes(ax)
    for track in tracks:
        ax.plot(*track.T, color="C0", lw=0.6, alpha=0.5)
    for y in (-15, 15):
        ax.fill(50 + 18 * np.cos(np.r_[0:7:0.1]), y + 5 * np.sin(np.r_[0:7:0.1]), color="tan")
    ax.set(xlim=(-10, 110), ylim=(-42, 42), xlabel="x (m)", ylabel="y (m)", aspect=1)
    return ax


book.figure(river(tracks), "river", f"{len(tracks)} tracks, and three routes")

# %% [markdown]
# ## The obvious method
#
# Chapter 3 gave us a way to count: say how alike each pair of tracks is, and take the Vendi score.
# So all we need is a distance $D$ between two tracks. The obvious one starts both boats together,
# and takes the root mean square of how far apart they are at each tick of the clock.
#
# We will call two tracks alike, by $e^{-(D/\sigma)^4}$, if they are within about $\sigma = 12$
# metres. The right count is 3.


# %%
def in_step(tracks: list[np.ndarray]) -> np.ndarray:
    ticks = np.arange(max(map(len, tracks)))
    padded = np.array([track[np.minimum(ticks, len(track) - 1)] for track in tracks])
    return np.array([np.sqrt(np.square(padded - one).sum(axis=2).mean(axis=1)) for one in padded])


def count(distances: np.ndarray, sigma: float = 12, power: int = 4) -> float:
    """The Vendi score of order 2: one over the mean squared similarity."""
    return 1 / np.square(np.exp(-((distances / sigma) ** power))).mean()


steps = {"in step": in_step(tracks)}
book.claim(
    count(steps["in step"]) > 5,
    f"The obvious method finds {count(steps['in step']):.1f} routes. The published TVS finds "
    f"{pb.tvs(tracks, 'euclidean').score:.1f}. They are counting paces and glitches.",
)

# %% [markdown]
# ## Mending it
#
# **Step 1: clean the track.** A wild sample disagrees with its neighbours, so the median of five
# samples in a row ignores it. A moving average then calms the noise.


# %%
def cleaned(track: np.ndarray) -> np.ndarray:
    sound = ndimage.median_filter(track, (5, 1), mode="mirror")
    return ndimage.uniform_filter1d(sound, 5, axis=0, mode="nearest")


steps["cleaned"] = in_step([cleaned(track) for track in tracks])

# %% [markdown]
# **Step 2: forget the clock.** A route is where a boat went, and not when. So we describe it by 32
# *stations*, at equal distances along the track. There is a trap: a boat that bobs at the jetty
# seems to travel, and would draw many of the stations there. We count only *headway*, and keep a
# sample only once it is 5 metres from the last one kept.


# %%
def stations(track: np.ndarray, headway: float = 5) -> np.ndarray:
    kept = [track[0]]
    for point in track:
        if np.linalg.norm(point - kept[-1]) > headway:
            kept.append(point)
    kept = np.array([*kept, track[-1]])
    walked = np.r_[0, np.linalg.norm(np.diff(kept, axis=0), axis=1).cumsum()]
    return np.array([np.interp(np.linspace(0, walked[-1], 32), walked, axis) for axis in kept.T]).T


routes = np.array([stations(cleaned(track)) for track in tracks])
steps["stations"] = in_step(routes)

# %%
_, panels = style.panels(1, 2, height=3.2, sharey=True)
longest = max(tracks, key=len)
for ax, headway, name in zip(panels, (0, 5), ("all movement", "headway only"), strict=True):
    points = stations(cleaned(longest), headway)
    river([longest], ax).plot(*points.T, "o", color="C1", ms=4)
    ax.set(title=f"{name}: {(points[:, 0] > 95).sum()} near the jetty", aspect="auto")
book.figure(panels, "stations", "32 stations at equal distances along one track")

# %% [markdown]
# **Step 3: let the routes slide.** One small detour shifts every later station, and the tenth
# station of one route is then not beside the tenth of the other. *Dynamic time warping* (Sakoe and
# Chiba) pairs them up as closely as it can while keeping their order.


# %%
def warped(routes: np.ndarray) -> np.ndarray:
    least = np.full((33, 33, len(routes), len(routes)), np.inf)
    least[0, 0] = 0
    for i, j in np.ndindex(32, 32):
        cost = np.square(routes[:, None, i] - routes[:, j]).sum(axis=2)
        sideways = np.minimum(least[i, j + 1], least[i + 1, j])
        least[i + 1, j + 1] = np.minimum(least[i, j] + 2 * cost, sideways + cost)
    return np.sqrt(least[32, 32] / 64)


steps["warped"] = warped(routes)

# %% [markdown]
# `pb.route_score` takes the same three steps, with none of our hand-picked numbers. It judges each
# track's noise and size from the track itself. Let us see what each step did to the distances.

# %%
result = pb.route_score(tracks)
steps["pb.route_score"] = result.distances[np.ix_(result.kinds, result.kinds)]
first, second = np.triu_indices(len(tracks), 1)
pairs = pd.DataFrame({step: distances[first, second] for step, distances in steps.items()})
pairs["channel"] = np.where(channels[first] == channels[second], "the same", "different")
pairs = pairs.melt("channel", var_name="step", value_name="distance (m)")

# %%
ax = sns.boxplot(pairs, x="distance (m)", y="step", hue="channel", whis=(0, 100), ax=style.axes())
ax.axvline(12, color="grey", ls="--")
sns.move_legend(ax, "center left", bbox_to_anchor=(1, 0.5))
mended = pd.Series({step: count(distances) for step, distances in steps.items()}, name="routes")
finding = mended.iloc[2:].between(2.7, 3.3), "Once the clock is forgotten, sigma falls in a gap"
book.figure(ax, "steps", "Distances between tracks, after each step", finding=finding)
book.table(mended.rename_axis("step"), "steps")
book.claim(
    abs(mended["stations"] - mended["warped"]) < 0.3 < mended["cleaned"] - mended["stations"],
    "Forgetting the clock does the most. Warping adds little on so plain a river: it is for routes "
    "with detours, such as Pacman's.",
)

# %% [markdown]
# **Why the fourth power?** Two boats in one channel are still a metre or two apart. A similarity
# with a sharp peak, such as the usual $e^{-D/\sigma}$, charges for that. A flat top makes small
# wobbles free, and its steep side makes other routes wholly different.

# %%
distance = np.linspace(0, 36, 100)
ax = style.axes(height=2.8)
for power in (1, 2, 4):
    label = f"power {power}: {count(steps['pb.route_score'], power=power):.2f} routes"
    ax.plot(distance, np.exp(-((distance / 12) ** power)), label=label)
ax.set(xlabel="distance (m)", ylabel="similarity")
book.figure(ax.legend().axes, "similarity", "Three ways to turn a distance into a similarity")

# %% [markdown]
# ## What should not matter
#
# A count of routes should not depend on how they were logged. The library knows nothing of metres,
# so it takes $\sigma$ from the tracks: 12% of their usual extent. A result says so.

# %%
result

# %%
changes = {
    "as logged": lambda track: track,
    "in kilometres": lambda track: track / 1000,
    "turned by 37 degrees": lambda track: track @ [[0.8, 0.6], [-0.6, 0.8]],
    "in whole metres": lambda track: track.round().astype(int),
    "every fourth sample": lambda track: track[::4],
    "3 m more noise": lambda track: track + rng.normal(0, 3, track.shape),
    "20 idle sensors": lambda track: np.c_[track, rng.normal(0, 0.001, (len(track), 20))],
}
logs = {name: pb.route_score([*map(change, tracks)]) for name, change in changes.items()}
logs = pd.DataFrame({name: {"route score": r.score, "sigma": r.sigma} for name, r in logs.items()})
book.table(logs.T, "invariances", digits=3)
steady = logs.loc["route score"].between(2.85, 3.15)
book.claim(steady, "However the tracks are logged, the count stays within 5% of 3.")

# %% [markdown]
# ## How closely should we look?
#
# From close enough every track is its own route, and from far enough there is only one river.
# `by_sigma` gives the count at every resolution. Where the routes are real, the count stays put
# over a range of $\sigma$. For contrast, take boats on open water, which swing out by any amount.
# And take 12 narrow lanes between rows of buoys, 3 metres apart.

# %%
waters = {
    "three channels": tracks,
    "open water": [voyage(rng.uniform(-30, 30)) for _ in tracks],
    "12 lanes": [voyage(0, noise / 3) + np.array((0, 3 * lane)) for lane in [*range(12)] * 8],
}
found = {name: pb.diversity.modes(boats_there) for name, boats_there in waters.items()}
curves = {name: modes.result.by_sigma().set_index("sigma") for name, modes in found.items()}

# %%
flat = [(abs(c.pct_change()) < 0.02)[(c > 2) & (c < 20)].sum().item() for c in curves.values()]
finding = min(flat[0], flat[2]) > 2 > flat[1], "A true count is a plateau; open water has none"
ax = plots.by_sigma({name: modes.result for name, modes in found.items()})
ax.set_xlabel("sigma (m)")
book.figure(ax, "by_sigma", "The count at each sigma (dots: the default)", finding=finding)
book.save(pd.concat(curves, names=["water"]), "by_sigma.csv")

# %% [markdown]
# Move $\sigma$ yourself. The tracks that count as the same route as the first one light up.


# %% tags=["nbval-ignore-output"]
def look(water: str, sigma: float) -> Axes:
    scored, ax = found[water].result, river([])
    alike = np.exp(-((scored.distances[scored.kinds[0], scored.kinds] / sigma) ** 4))
    for track, likeness in zip(waters[water], alike, strict=True):
        ax.plot(*track[::3].T, color="C1" if likeness > 0.5 else "0.8", lw=0.7, zorder=1 + likeness)
    ax.figure.set_layout_engine("none")
    ax.set_title(f"{scored.by_sigma([sigma])['route score'][0]:.1f} routes")
    return ax


sigma = widgets.FloatLogSlider(12, min=-0.5, max=2, step=0.05, description="sigma (m)")
pb.plots.live.live(look, water=widgets.Dropdown(options=waters.keys()), sigma=sigma)

# %% [markdown]
# ## Modes need no sigma
#
# The score asks how much ground the routes cover. `pb.diversity.modes` asks something else: where
# are the *gaps*? It joins tracks to their nearest neighbours, and stops at any link that is too
# long to be chance. *Firmness* is near 1 where the modes are tight and far apart.

# %%
figure, panels = style.panels(1, 3, height=2.9)
for ax, (name, modes) in zip(panels, found.items(), strict=True):
    plots.by_mode(modes, ax=ax).set(title=name, xlabel="x (m)", ylabel="")
book.figure(figure, "modes", "Tracks, coloured by mode")
views = {name: (m.result.score, len(m), m.firmness) for name, m in found.items()}
views = pd.DataFrame.from_dict(views, "index", columns=["route score", "modes", "firmness"])
book.table(views, "modes")
two_views = [*(views["modes"] == [3, 1, 12]), *(views["route score"].iloc[1:].between(2, 5))]
book.claim(
    two_views,
    "Open water holds several routes' worth of ground, and one mode. The lanes cover about as "
    "much, but never mix, so each is a mode.",
)

# %% tags=["nbval-ignore-output"]
plots.browse_modes(found)

# %% [markdown]
# ### More than two dimensions
#
# A running robot has no jetty to reach. Its 17 joint readings go round and round, and its "route"
# is a gait. Many laps are too winding for 32 stations, so the library describes them by their
# centre and their cycle, whatever their number or phase. Here are three made-up gaits.


# %%
def run(gait: np.ndarray) -> np.ndarray:
    phase = rng.uniform(0, 7) + rng.uniform(0.2, 0.4) * np.arange(300)
    waves = np.c_[np.sin(phase), np.cos(phase), np.sin(2 * phase) / 3]
    return waves @ gait + rng.normal(0, 0.05, (300, 17))


gaits = pb.diversity.modes([run(gait) for gait in [*rng.normal(size=(3, 3, 17))] * 8])
finding = len(gaits) == 3, f"Three gaits are three modes, and {gaits.result.score:.1f} routes"
book.figure(plots.modes(gaits), "gaits", "The modes of a running robot", finding=finding)

# %% [markdown]
# ## Where it fails
#
# **A small difference can be the one that matters.** Boats pass a buoy to port or to starboard. To
# the harbour master these are two routes. But they differ by a few metres for a few seconds, and
# the root mean square knows nothing of buoys.
#
# **And a slow error looks like steering.** Averaging removes noise that changes from one sample to
# the next. A receiver that drifts tells a smooth lie, and one track cannot expose it.

# %%
sides, bump = np.tile([-2, 2], boats), lambda x: np.exp(-(((x - 50) / 4) ** 2))
straight = [voyage(0, glitches=0) for _ in sides]
passing = [t + np.outer(bump(t[:, 0]), (0, side)) for t, side in zip(straight, sides, strict=True)]
drifting = [track + rng.normal(0, 1, track.shape).cumsum(axis=0) for track in straight]
failures = {"past a buoy: truly 2": passing, "drifting: truly 1": drifting}
wrong = {name: pb.route_score(logged).score for name, logged in failures.items()}

# %%
figure, panels = style.panels(1, 2, height=3)
for ax, (name, logged) in zip(panels, failures.items(), strict=True):
    pb.plots.data.bundle(logged, labels=("x (m)", "y (m)"), ax=ax)
    ax.set_title(f"{name}, scored {wrong[name]:.1f}")
panels[0].plot(50, 0, "o", color="C1")
too_few, too_many = wrong.values()
finding = too_few < 1.2 and too_many > 1.5, "The score misses a buoy, and believes a drift"
book.figure(figure, "failures", "Two hard cases", finding=finding)
book.save(pd.Series(wrong, name="route score"), "failures.csv")

# %% [markdown]
# Both need knowledge that the tracks do not hold. If we have it, we can put it into the states or
# into $\sigma$, as the exercises do.
#
# ## What we found

# %%
book.claim(
    [mended["in step"] > 5, *steady],
    f"**Routes are paths without their pace.** Compared tick by tick, three channels looked like "
    f"{mended['in step']:.0f} routes. Cleaned, spaced by headway and warped, they are "
    f"{result.score:.1f}, in any unit and at any angle.",
)
book.claim(
    two_views,
    "**Ask both questions.** The score measures ground covered, at a stated sigma. Modes are "
    "groups with gaps between them. Where the two agree, `by_sigma` shows a plateau.",
)
book.say("**Look at the picture.** Distance is all that the method knows.")

# %% [markdown]
# ## Exercises
#
# **1.** The logger also records the water's depth, in millimetres. It reads about 5 m, and each
# boat's gauge is off by some 10 cm. What happens to the count, and how do we mend it?
#
# <details><summary>Answer</summary>
#
# Coordinates are taken in the units in which they came, so 10 cm of depth weighs like 100 m of
# river, and the gauges become routes. Say what one unit is in each coordinate:
# `pb.time_to_reach("euclidean", scale=[1, 1, 1000])`.
#
# </details>
#
# **2.** Make the score see the buoy.
#
# <details><summary>Answer</summary>
#
# Give the state what matters. Add the bearing from the buoy, unwrapped so that it turns one way for
# port and the other for starboard. At 10 m to the radian the two sides end 63 m apart.
#
# </details>
#
# The cell below tries both answers.

# %%
sounded = [np.c_[track, np.full(len(track), rng.normal(5000, 100))] for track in tracks]
in_metres = pb.time_to_reach("euclidean", scale=[1, 1, 1000])
print(f"1. {pb.route_score(sounded).score:.1f}, and {pb.route_score(sounded, in_metres).score:.1f}")
bearings = [np.unwrap(np.arctan2(track[:, 1], 50 - track[:, 0])) for track in passing]
with_bearing = [np.c_[track, 10 * angle] for track, angle in zip(passing, bearings, strict=True)]
print(f"2. {pb.route_score(with_bearing).score:.1f}")

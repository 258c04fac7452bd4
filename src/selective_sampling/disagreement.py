"""The disagreement coefficient of a finite class (Definition 2).

It is the supremum of (ε²/β²)·μ(region), and at least 1, over distributions μ, gaps ε above
``gap`` and radii β above ``radius``. The region holds the contexts where some function within
β of the target, in L2(μ), is more than ε from it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, LinearConstraint, milp

from .checks import Array, finite_array, positive
from .complexity import BELOW, levels_above, squared_distances

MAX_ENTRIES = 2048  # functions × contexts, in the search over distributions
EFFORT = 1_000_000  # branch-and-bound nodes × entries: a few seconds, and the same on any machine
SETUP_NODES = 200  # what starting one program costs
PRECISION = 1e-4


class Disagreement(NamedTuple):
    """A value, and the distribution, ε, β and region (a mask of contexts) that approach it."""

    value: float
    distribution: Array
    gap: float
    radius: float
    region: Array


class Bracket(NamedTuple):
    """The coefficient lies between ``lower.value`` and ``upper``."""

    lower: Disagreement
    upper: float

    @property
    def exact(self) -> bool:
        return self.upper <= self.lower.value * (1 + PRECISION)


def disagreement_under(
    table: ArrayLike, target: int, distribution: ArrayLike, gap: float, radius: float
) -> Disagreement:
    """The exact value for one distribution, which is a lower bound on the coefficient."""
    distances = squared_distances(table, target)
    weights = finite_array("distribution", distribution)
    if weights.shape != distances.shape[1:] or weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"distribution must be {distances.shape[1]} probabilities that sum to 1")
    gap, radius = positive("gap", gap), positive("radius", radius)
    # Row i describes the smallest ball that holds the i + 1 nearest functions.
    radii = np.maximum(distances @ weights, radius**2)
    reach = np.maximum.accumulate(distances[radii.argsort()], axis=0)
    radii.sort()
    order = np.argsort(-reach, axis=1)
    levels = np.take_along_axis(reach, order, axis=1)
    values = (levels * BELOW > gap**2) * levels * weights[order].cumsum(axis=1) / radii[:, None]
    ball, rank = np.argwhere(values >= values.max() * BELOW)[0]  # the smallest ball wins a tie
    if values[ball, rank] < BELOW:
        return Disagreement(1.0, weights, gap, radius, np.zeros(len(weights), dtype=bool))
    level = levels[ball, rank]
    value = max(1.0, float(values[ball, rank]))
    return Disagreement(value, weights, level**0.5, radii[ball] ** 0.5, reach[ball] >= level)


def disagreement_coefficient(table: ArrayLike, target: int, gap: float, radius: float) -> Bracket:
    """The supremum over all distributions, by one mixed-integer program for each ε that matters.

    The bracket closes for small or well-structured classes. Otherwise the search stops after a
    fixed effort, and ``exact`` is False.
    """
    distances = squared_distances(table, target)
    functions, contexts = distances.shape
    if distances.size > MAX_ENTRIES:
        raise ValueError(
            f"table is too large to search all distributions: {functions} functions × {contexts} "
            f"contexts is above {MAX_ENTRIES}. disagreement_under gives a lower bound at any size."
        )
    best = disagreement_under(table, target, np.full(contexts, 1 / contexts), gap, radius)
    levels = levels_above(distances, gap)
    upper = np.minimum(contexts, levels / radius**2)
    untried = np.ones(len(levels), dtype=bool)
    nodes = EFFORT // distances.size
    while nodes > 0:
        (undecided,) = np.nonzero(untried & (upper > best.value * (1 + PRECISION)))
        if len(undecided) == 0:
            break
        i = undecided[len(undecided) // 2]
        mass, bound, used = _heaviest(distances / levels[i], levels[i] / radius**2, nodes // 2 + 1)
        untried[i] = False
        nodes -= used + SETUP_NODES
        upper[i:] = np.minimum(upper[i:], bound * levels[i:] / levels[i])  # regions shrink with ε
        if mass.any():
            found = disagreement_under(table, target, mass / mass.sum(), gap, radius)
            best = found if found.value * BELOW > best.value else best
    return Bracket(best, float(upper.max(initial=best.value)))


def _heaviest(distances: Array, total: float, nodes: int) -> tuple[Array, float, int]:
    """Maximise the sum of w = μ·ε²/β², given squared distances in units of ε².

    A chosen function must lie in the ball, distances·w ≤ 1, and a context may carry mass only
    if a chosen function is far there. Returns w, a bound on its sum, and the nodes used.
    """
    distances = distances[(distances >= 1).any(axis=1)]
    functions, contexts = distances.shape
    allowed = (distances >= 1) / np.maximum(distances, 1)  # the mass that f can support at x
    most = allowed.max(axis=0)
    waiver = np.maximum(distances @ most - 1, 0)  # frees a function that is not chosen
    is_choice = np.repeat([0.0, 1.0], [contexts, functions])
    result = milp(
        is_choice - 1,
        integrality=is_choice,
        bounds=Bounds(0, np.r_[most, np.ones(functions)]),
        constraints=[
            LinearConstraint(np.c_[distances, np.diag(waiver)], ub=1 + waiver),
            LinearConstraint(np.c_[np.eye(contexts), -allowed.T], ub=0),
            LinearConstraint(1 - is_choice, ub=total),
        ],
        options={"node_limit": nodes, "mip_rel_gap": PRECISION / 10},
    )
    if result.x is None:  # out of nodes before any solution
        return np.zeros(contexts), float(most.sum()), nodes
    return np.maximum(result.x[:contexts], 0), -result.mip_dual_bound, result.mip_node_count

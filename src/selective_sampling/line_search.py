"""Minimise many one-valley functions at once, in a few array operations.

SciPy's elementwise minimiser does the same job, but its set-up alone costs more than this search.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .checks import Array

GRID, STEP = np.linspace(-3, 3, 129, retstep=True)
TOLERANCE = 1e-8  # relative to the function's size

_NEIGHBOURS = np.arange(-2, 3)
# Five values give the first three Taylor coefficients of the quartic through them.
_TAYLOR = np.linalg.inv(np.vander(_NEIGHBOURS, increasing=True))[1:4].T
_PROBE = np.array([-1, 0, 1]) * STEP / 500
_ZOOM = np.linspace(-1, 1, 17)


def minimise(evaluate: Callable[[Any, Array], Array], on_grid: Array) -> Array:
    """The minimum of each function, given its values ``on_grid``, one function to a row.

    ``evaluate(rows, t)`` returns those functions at the points t, of shape (len(rows), m).
    Every result is a value that the function takes, so it never falls below the true minimum.
    """
    best = on_grid.argmin(axis=1)
    middle = np.minimum(np.maximum(best, 2), len(GRID) - 3)
    around = on_grid[np.arange(len(best))[:, None], middle[:, None] + _NEIGHBOURS]
    slope, bend, twist = (around @ _TAYLOR).T
    size = np.abs(around[:, 2]) + 1e-100
    bend = np.maximum(bend, 1e-15 * size)
    shift = slope / (-2 * bend)
    shift -= 1.5 * twist / bend * shift * shift
    guess = GRID[middle] + STEP * np.minimum(np.maximum(shift, -2), 2)

    left, minima, right = evaluate(slice(None), guess[:, None] + _PROBE).T
    # A point below both of its close neighbours, and by little, is at the valley's floor.
    on_slope = np.minimum(left, right) < minima - 1e-13 * size
    at_corner = np.maximum(left, right) > minima + 20 * TOLERANCE * size
    (rows,) = (on_slope | at_corner).nonzero()
    if len(rows):
        minima[rows] = _zoom(evaluate, rows, GRID[best[rows]], size[rows])
    return minima


def _zoom(evaluate: Callable[[Any, Array], Array], rows: Array, t: Array, size: Array) -> Array:
    """Search ever finer grids about the best point, which needs no smoothness."""
    radius = STEP
    while True:
        values = evaluate(rows, t[:, None] + radius * _ZOOM)
        t = t + radius * _ZOOM[values.argmin(axis=1)]
        radius = radius * (_ZOOM[1] - _ZOOM[0])
        lowest = np.partition(values, 2, axis=1)[:, :3]
        if radius < 1e-11 or (np.ptp(lowest, axis=1) <= TOLERANCE * size).all():
            return lowest.min(axis=1)

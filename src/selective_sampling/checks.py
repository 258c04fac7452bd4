"""Turn what a caller passed into numbers, or say what is wrong with it."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | None


def finite_array(name: str, values: Any) -> Array:
    """Return ``values`` as floats, refusing text, complex numbers, NaN and infinity."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "USc":
            raise TypeError(f"got {'complex numbers' if array.dtype.kind == 'c' else 'text'}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if not np.isfinite(array).all():
        index = tuple(int(i) for i in np.argwhere(~np.isfinite(array))[0])
        kind = "NaN" if np.isnan(array[index]) else "infinity"
        raise ValueError(f"{name} contains {kind}" + (f" at index {list(index)}" if index else ""))
    return array


def positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    """Return a finite number above zero."""
    if not (isinstance(value, Real) and math.isfinite(value)) or (
        value < 0 or (value == 0 and not or_zero)
    ):
        limit = "at least 0" if or_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {limit}, got {value!r}")
    return float(value)


def whole_number(name: str, value: Any, minimum: int) -> int:
    """Return an integer no smaller than ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}")
    return int(value)

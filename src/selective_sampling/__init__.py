"""Ask a noisy expert only when the answer could change what you do.

The names in ``__all__`` are the public interface, and stay compatible from release to release.
The submodules follow the paper and the book, and may change with them.
"""

from .complexity import eluder_dimension
from .ellipsoid import linear_width
from .stream import Decision, Sage

__all__ = ["Decision", "Sage", "eluder_dimension", "linear_width"]

"""Ask a noisy expert only when the answer could change what you do.

The names in the book's API reference are the public interface, and stay compatible from release to
release. The rest of the submodules follow the paper and the book, and may change with them.
"""

from .complexity import eluder_dimension
from .ellipsoid import linear_width
from .imitation import Imitation, imitate
from .stream import Decision, Sage

__all__ = ["Decision", "Imitation", "Sage", "eluder_dimension", "imitate", "linear_width"]

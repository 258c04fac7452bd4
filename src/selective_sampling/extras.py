"""Say which extra to install when an optional dependency is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Wrap the imports that the named extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed. It comes with selective-sampling[{extra}]: "
            f'in a clone of the repository, run pip install ".[{extra}]"',
            name=error.name,
        ) from error

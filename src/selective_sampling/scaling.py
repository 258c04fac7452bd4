"""Put features on one scale, from the labelled contexts alone."""

import numpy as np

from .checks import Array

SMALLEST_RANGE = 1e-70
RELEVANCE_FLOOR = 0.3  # a column that says nothing alone may still matter beside others
RELEVANCE_POWER = 0.25


class ColumnStatistics:
    """Running moments of each column. Rows are given as differences from the first one, which
    removes any offset before it can cost precision."""

    def __init__(self, dimension: int, n_classes: int) -> None:
        self.class_counts = np.zeros(n_classes)
        self.class_sums = np.zeros((n_classes, dimension))
        self.squares, self.lowest, self.highest = np.zeros((3, dimension))

    def add(self, row: Array, label: int) -> None:
        self.class_counts[label] += 1
        self.class_sums[label] += row
        self.squares += row * row
        np.minimum(self.lowest, row, out=self.lowest)
        np.maximum(self.highest, row, out=self.highest)

    def add_class(self) -> None:
        self.class_counts = np.pad(self.class_counts, (0, 1))
        self.class_sums = np.pad(self.class_sums, ((0, 1), (0, 0)))

    @property
    def mean(self) -> Array:
        return self.class_sums.sum(axis=0) / self.class_counts.sum()

    def weights(self, origin: Array) -> Array:
        """A factor for each column, after which the columns' variances sum to one.

        A column is divided by the geometric mean of its deviation and its range: the deviation
        alone would blow up rare words and nearly blank pixels. It then counts for a little more
        if it separates the classes. A column that has not varied gets weight zero.
        """
        ranges = self.highest - self.lowest
        weights = np.zeros(len(ranges))
        varies = ranges > SMALLEST_RANGE + 4 * np.spacing(np.abs(origin))
        if not varies.any():
            return weights
        count, mean = self.class_counts.sum(), self.mean[varies]
        variance = self.squares[varies] / count - mean**2
        between = self.class_sums[:, varies] - np.outer(self.class_counts, mean)
        explained = (1 / np.maximum(self.class_counts, 1)) @ between**2 / (count * variance)
        relevance = explained + RELEVANCE_FLOOR * explained.mean() + 1 / count
        factors = relevance**RELEVANCE_POWER / np.sqrt(ranges[varies] * np.sqrt(variance))
        weights[varies] = factors / np.sqrt(factors**2 @ variance)
        return weights

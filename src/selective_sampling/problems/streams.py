"""Streams of contexts with a known f*, so that regret and mistakes can be measured exactly."""

from typing import NamedTuple

import numpy as np

from ..checks import Array, Seed
from ..classes import FiniteClass, FunctionClass, LinearClass
from ..links import Identity, Link, Signed, Softmax


class Stream(NamedTuple):
    function_class: FunctionClass
    contexts: Array
    truth: Array  # f*(x_t)
    labels: Array  # what the expert would answer, if asked

    def take(self, rounds: Array | slice) -> "Stream":
        """Some of the rounds, or all of them in another order."""
        return Stream(self.function_class, *(field[rounds] for field in self[1:]))


def unit_vectors(count: int, dimension: int, rng: np.random.Generator) -> Array:
    points = rng.normal(size=(count, dimension))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def linear_stream(
    link: Link, dimension: int, margin: float, horizon: int, seed: Seed, solid: bool = False
) -> Stream:
    """Contexts uniform on the unit sphere, or in the ``solid`` ball, where f* has the margin.

    The true weights have norm 1. The identity link gets one more feature, a constant, which
    keeps f* on the simplex.
    """
    rng = np.random.default_rng(seed)
    k = link.n_actions
    if dimension < k - 1:
        raise ValueError(f"{k} actions need a dimension of at least {k - 1}, got {dimension}")
    rotation = np.linalg.qr(rng.normal(size=(dimension, dimension)))[0][: k - 1]
    directions = rotation if isinstance(link, Signed) else Softmax(k).basis @ rotation
    weights = directions / np.linalg.norm(directions)
    if isinstance(link, Identity):
        weights = np.c_[np.ones(k), weights * np.sqrt(k)] * np.sqrt(2) / k

    kept, count = [], 0
    while count < horizon:
        contexts = unit_vectors(max(horizon // 2, 10_000), dimension, rng)
        if solid:
            contexts *= rng.random((len(contexts), 1)) ** (1 / dimension)
        if isinstance(link, Identity):
            contexts = np.c_[np.ones(len(contexts)), contexts] / np.sqrt(2)
        kept.append(contexts[link.margin(contexts @ weights.T) >= margin])
        if len(kept[-1]) == 0:
            raise ValueError(f"hardly any context has a margin of {margin}")
        count += len(kept[-1])
    contexts = np.concatenate(kept)[:horizon]
    truth = contexts @ weights.T
    norm_bound = float(np.linalg.norm(weights)) if isinstance(link, Identity) else 1.0
    function_class = LinearClass(link, contexts.shape[1], norm_bound)
    return Stream(function_class, contexts, truth, link.sample(truth, rng))


def class_of_policies(link: Link, actions: Array, margin: float) -> FiniteClass:
    """Function f favours ``actions[f, x]`` on context x by ``margin``, and the others equally."""
    k = link.n_actions
    probabilities = (1 - margin) / k + margin * np.eye(k)[actions]
    if isinstance(link, Signed):
        return FiniteClass(link, probabilities[..., 1] - probabilities[..., 0])
    if isinstance(link, Softmax):
        return FiniteClass(link, link.substitute(-np.log(probabilities)))
    return FiniteClass(link, probabilities)


def finite_stream(function_class: FiniteClass, horizon: int, seed: Seed) -> Stream:
    """Uniform contexts, and an f* drawn from the class."""
    rng = np.random.default_rng(seed)
    target = rng.choice(function_class.table)
    contexts = rng.integers(len(target), size=horizon)
    truth = target[contexts]
    return Stream(function_class, contexts, truth, function_class.link.sample(truth, rng))

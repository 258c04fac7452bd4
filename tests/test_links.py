import numpy as np
import pytest
from scipy.optimize import approx_fprime

from selective_sampling.links import Identity, Signed, Softmax


@pytest.mark.parametrize("link", [Identity(3), Softmax(4)])
def test_the_link_is_the_gradient_of_the_potential(link):
    v = np.random.default_rng(0).dirichlet(np.ones(link.n_actions))
    assert link.probabilities(v) == pytest.approx(approx_fprime(v, link.potential), abs=1e-6)


def test_the_signed_form_is_the_identity_link_for_two_actions():
    signed, identity = Signed(), Identity(2)
    scores = np.linspace(-1, 1, 21)[:, None]
    simplex = signed.probabilities(scores)
    assert signed.losses(scores) == pytest.approx(identity.losses(simplex))
    assert signed.margin(scores) == pytest.approx(identity.margin(simplex))
    assert (signed.select_action(scores) == identity.select_action(simplex)).all()


def test_margin_gap_and_ties():
    link, v = Identity(3), np.array([0.2, 0.5, 0.3])
    assert link.margin(v) == pytest.approx(0.2)
    assert link.gap(v, 0) == pytest.approx(0.3)
    assert link.select_action(np.array([0.2, 0.4, 0.4])) == 1


def test_labels_follow_the_probabilities():
    labels = Identity(3).sample(np.tile([0.2, 0.5, 0.3], (40_000, 1)), np.random.default_rng(0))
    assert np.bincount(labels) / 40_000 == pytest.approx([0.2, 0.5, 0.3], abs=0.0125)  # 5 σ

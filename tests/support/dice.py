"""Random problems. Hypothesis draws only a seed and a size, so large arrays cost no more to draw than small ones."""

import os
import random

import hypothesis
import numpy as np
from hypothesis import strategies as st


class Dice(random.Random):
    """Draws a problem's structure; `numpy` draws its values, of which there should be about `budget` at most."""

    def __init__(self, seed, budget=5000):
        # With the test's name in the seed, each type and tier of a parametrised test meets different problems.
        super().__init__(f"{os.environ['PYTEST_CURRENT_TEST'].rpartition('::')[2]} {seed}")
        self.budget = budget
        self.numpy = np.random.default_rng(self.getrandbits(64))

    def __new__(cls, *_):
        return super().__new__(cls)  # Python 3.10 takes one argument at most

    def chance(self, probability):
        return self.random() < probability

    def pick(self, *options):
        return self.choice(options)


def random_problems(test):
    """Seeded by the test's name alone, so that moving or editing it does not change its problems."""
    dice = st.builds(Dice, st.integers(0, 2**32), st.sampled_from([1000, 6000, 30000]))
    return hypothesis.seed(test.__name__)(hypothesis.given(dice=dice)(test))

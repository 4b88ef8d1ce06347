"""Percentiles in bounded memory."""

import math
import random

import pytest

from bot.reports.tally import Durations


@pytest.mark.parametrize("size", [1, 2, 9, 10, 5000])
@pytest.mark.parametrize("percent", [50, 90])
def test_a_percentile_is_within_half_a_percent_of_the_exact_one(size, percent):
    chance, durations = random.Random(size), Durations()
    samples = sorted(100 + chance.lognormvariate(7, 2) for _ in range(size))
    for sample in samples:
        durations.add(sample)
    exact = samples[math.ceil(size * percent / 100) - 1]
    assert durations.percentile(percent) == pytest.approx(exact, rel=0.005)


def test_nothing_measured_has_no_percentile():
    assert Durations().percentile(50) is None

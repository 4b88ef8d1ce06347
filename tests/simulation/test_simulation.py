import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation.bugs import BUGS
from tests.simulation.parts import MIXES, STEPS_A_SEED, world_of
from tests.simulation.seeds import read_seeds


@pytest.mark.parametrize("seed", range(4 * len(MIXES)))
def test_every_promise_is_kept(seed):
    """`script/simulate --seed N` tells what happened."""
    world_of(seed).run(STEPS_A_SEED)


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_that_is_put_in_is_caught(name):
    """If this has become slow, `python -m tests.simulation.seeds` finds the seeds again."""
    bug = BUGS[name]
    seed = bug.find_seed(read_seeds().get(name, 0))
    assert seed is not None
    bug.simulate(seed)


def test_each_bug_has_a_recorded_seed():
    assert set(read_seeds()) == set(BUGS), "Run `python -m tests.simulation.seeds`."


def test_a_seed_tells_the_same_story_in_any_process():
    def replay(hash_seed):
        return subprocess.run(
            [sys.executable, "-m", "tests.simulation", "--seed", str(len(MIXES) - 1)],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            capture_output=True,
            check=True,
        ).stdout.splitlines()[:-1]

    story = replay("1")
    assert len(story) > 1000
    assert story == replay("2")

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation.bugs import BUGS
from tests.simulation.parts import CORE, MIXES, STEPS_A_SEED, world_of
from tests.simulation.promises import Broken
from tests.simulation.world import World

SEEDS_TO_FIND_A_BUG = 200


@pytest.mark.parametrize("seed", range(4 * len(MIXES)))
def test_every_promise_is_kept(seed):
    """`script/simulate --seed N` tells what happened."""
    world_of(seed).run(STEPS_A_SEED)


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_that_is_put_in_is_caught(name):
    bug = BUGS[name]

    def is_caught(seed):
        try:
            World(seed, CORE | bug.parts).run(STEPS_A_SEED)
        except Broken as broken:
            return bug.breaks in (None, broken.promise)
        return False

    with bug.put_in():
        seed = next(filter(is_caught, range(SEEDS_TO_FIND_A_BUG)), None)
    assert seed is not None
    assert not is_caught(seed)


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

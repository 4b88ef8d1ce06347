"""Finds a seed that catches each planted bug, and records it in seeds.json.

The test's search for a bug starts at that seed. A change of the model or the product can make
another seed the one that catches it. The test is then slower, until this is run again.
"""

import argparse
import json
import sys
from pathlib import Path

from tests.simulation.bugs import BUGS

SEEDS = Path(__file__).with_suffix(".json")


def read_seeds():
    return json.loads(SEEDS.read_text())


def record_seeds(names):
    """Return the names of the bugs that no seed catches."""
    seeds, missed = {name: seed for name, seed in read_seeds().items() if name in BUGS}, []
    for name in names:
        seed = BUGS[name].find_seed(seeds.get(name, 0))
        print(f"{name}: {'not caught' if seed is None else seed}", flush=True)
        if seed is None:
            missed.append(name)
        else:
            seeds[name] = seed
            SEEDS.write_text(json.dumps(seeds, indent=2, sort_keys=True) + "\n")
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.seeds", description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="only bugs with these in their name")
    words = parser.parse_args().words
    if not (names := [name for name in BUGS if words in name]):
        parser.error(f"no bug has {words!r} in its name")
    sys.exit(bool(record_seeds(names)))

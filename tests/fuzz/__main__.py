"""Fuzzes one parser with Atheris. `script/fuzz` runs this for each."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["bot", "kernel", "pipeline"]):
    from tests.fuzz.samples import SAMPLES
    from tests.fuzz.targets import TARGETS

USUAL = ["-max_total_time=60", "-max_len=4096", "-timeout=60", "-rss_limit_mb=1024"]

name, *options = sys.argv[1:]
if name not in TARGETS:
    sys.exit(f"Choose among {', '.join(TARGETS)}.")
with TemporaryDirectory() as corpus:
    for number, sample in enumerate(SAMPLES[name]):
        Path(corpus, str(number)).write_text(sample)
    atheris.Setup([name, corpus, *USUAL, "-print_final_stats=1", *options], TARGETS[name])
    atheris.Fuzz()

"""The figures of docs/speed.md. `script/bench [ROW...]` runs this."""

import os
import platform
import sys

from tests.bench import (
    history,
    intake,
    latency,
    merging,
    model_proxy,
    network,
    reports,
    starting,
    throughput,
)

ROWS = {
    row.__name__: row
    for row in (
        throughput.line,
        throughput.strict,
        throughput.writes,
        throughput.cost,
        merging.trips,
        merging.isolation,
        intake.stored,
        intake.mixed,
        latency.dispatch,
        model_proxy.proxy,
        network.download,
        history.queue,
        history.facts,
        history.idle,
        reports.report,
        starting.start,
        starting.read,
    )
}


def main(names):
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"There is no row {', '.join(sorted(unknown))}. Choose from {', '.join(ROWS)}.")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Row | Measure | autoloop | Against | Ratio | Target | Met | Load |")
    print("|---" * 8 + "|")
    for name in names or ROWS:
        for figure in ROWS[name]():
            cells = name, *figure, f"{os.getloadavg()[0]:.1f}"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

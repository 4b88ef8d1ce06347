"""Runs other people's programs in a sandbox, and stops everything that they start.

A caller describes what a program may see as a `View`: a working directory, and writable and
read-only paths. `with_program` adds the program's own installation (`installations`).
`process.start` turns the view into bubblewrap's arguments (`bubblewrap`). Inside are the view, the
system's programs and a few of its settings, and an empty /tmp. autoloop's home, key and database
are hidden even where they lie within a visible folder. The program has its own user and process
namespaces. It shares the host's network, unless it is started through `network`.

bubblewrap is started by a small supervisor, the `warden`, which holds one end of a pipe from the
service. When the caller leaves the block, or the service dies, the warden stops the program and all
its descendants. With `AUTOLOOP_SANDBOX=none` there is no bubblewrap, but the warden still runs.

This package may start processes and read the file system. It knows nothing of agents, GitHub or the
store.
"""

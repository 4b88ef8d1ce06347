"""Targets: the places where a repository's code runs, and what is known about each.

Theory of operation
-------------------

A merged delivery follows each target whose `paths` it touches, and has a `Progress` there. Its
steps `deploy` and `live` are the sum of those (`summary`). No delivery probes by itself. One effect
for each target, `ObserveTarget`, probes once and reads the deploys for all that follow it
(`observer`). `process` takes the result: it updates the `Target`, has `judge` and `soak` judge each
follower, and schedules the next observation (`schedule`).

A `Target` outlives the deliveries. It knows which commit runs there, which was last proven there,
and which changes that proof covered. If it goes back to an earlier commit, or on to one that undoes
them, those changes are taken back (`take_back`). While it is bad, or behind the proven commit,
nothing merges onto it (`gate`).
"""

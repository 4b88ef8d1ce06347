"""The drill tries, on the real GitHub, the behaviours that autoloop relies on.

`scratch` makes and removes the drill's own branches and pull requests. Each trial in `access`,
`pull_requests` and `service` takes a `Scratch`, and returns if GitHub behaved as expected. `runner`
lists the trials, and turns how each ended into a row of the report.
"""

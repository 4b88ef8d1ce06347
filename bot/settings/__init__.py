"""Reads and validates settings: the operator's variables, `rules.json` and `autoloop.yml`.

It touches the environment and the files in the home, and never the network.
"""

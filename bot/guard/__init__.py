"""The guard's edge. It parses commands and looks at the project's files, and changes nothing.

An agent may start `autoloop guard` for every command, so its imports stay light.
"""

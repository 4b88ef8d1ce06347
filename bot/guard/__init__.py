"""The guard's edge. It parses commands and looks at the project's files, and changes nothing.

It starts anew for each of an agent's tool calls, so its imports stay light.
"""

"""Runs other people's programs: bubblewrap around them, and an end to all that they start.

May start processes and look at the file system. Knows nothing of agents, GitHub or the store.
"""

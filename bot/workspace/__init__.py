"""Mirrors, worktrees and checkpoints. Touches the `git` program, remotes, and files in the home.

Git runs against a mirror's own directory with no other configuration, so nothing that a repository,
an agent or a user has configured is ever run.
"""

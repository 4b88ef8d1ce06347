"""Runs one turn of a coding agent: what it is told, one small adapter a program, what it replies.

May start processes, through `bot.sandbox`, and write in a run's own folders.
"""

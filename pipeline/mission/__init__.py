"""A mission: from an issue, or a task in a local checkout, to a verified change.

`moves.next_move` is the whole plan, as one function of the state. Read it first.
"""

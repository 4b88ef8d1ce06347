"""The hub: the operator's rules at work. It matches events, keeps schedules and sets up runs."""

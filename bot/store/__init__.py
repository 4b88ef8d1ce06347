"""The log and everything derived from it. It touches the database and nothing else."""

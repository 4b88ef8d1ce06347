"""Triage: a read-only agent reads an issue, and may label it, comment once, and ask."""

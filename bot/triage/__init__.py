"""Triage's dealings with GitHub, the agent and the store. `pipeline.triage` decides."""

"""Polling, catching up, and since when a repository is on. It only reads GitHub."""

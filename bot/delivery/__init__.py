"""Delivery's dealings with the world: GitHub, git and the version endpoint. It decides nothing."""

"""Asks a running site for its version. It reaches only DNS and that site."""

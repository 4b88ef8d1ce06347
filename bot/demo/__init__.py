"""The demo, and the GitHub simulator that it shares with the tests."""

"""`autoloop try`: one agent on the real loop, in a scratch home. It reads the real one's rules."""

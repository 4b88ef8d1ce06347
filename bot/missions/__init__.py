"""The world's side of missions. Touches worktrees, the sandbox, GitHub, and a person's checkout."""

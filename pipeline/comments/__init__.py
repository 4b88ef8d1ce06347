"""Comments on GitHub: commands come in by them, and questions go out as them."""

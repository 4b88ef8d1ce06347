"""Shadow mode's looks at GitHub, and its report. It only reads."""

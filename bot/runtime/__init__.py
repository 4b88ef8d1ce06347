"""The loop around the store: inputs in, effects out, runs admitted. It touches the clock."""

"""Shadow mode: delivery's verdicts, in a stream that has no line and no effect that writes."""

"""Trace numpy code into straight-line programs and run them fast. Knows nothing of robots."""

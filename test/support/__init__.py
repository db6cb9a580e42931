"""Models, references and harnesses that tests and benchmarks share."""

"""Read bags and CSV files, compare them with a model, and fit a model to them.

A recording flows through in blocks, so memory does not grow with its length.
"""

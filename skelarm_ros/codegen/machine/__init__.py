"""The llvmlite back end.

`kernel` is compiled per program. `sincos`, `batch` and `entry` are compiled once per process.
"""

"""The `skelarm-ros` command: arguments in, tables, plots and files out."""

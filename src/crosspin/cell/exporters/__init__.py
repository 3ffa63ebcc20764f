"""One module for each exporter, with a literal `EXPORTER` and a function `export(probe, subject)`.

A function `require(probe)` may first declare the cell untestable.
"""

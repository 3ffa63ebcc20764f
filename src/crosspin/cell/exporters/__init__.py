"""One module for each exporter, with a literal `EXPORTER` and a function `export(probe, subject)`."""

"""The side of crosspin that runs inside a cell: Python 3.8+, and no imports from the host side."""

"""One module for each thing that a user asks for.

A workflow takes a root folder and a progress callback, and returns what it found. It never prints, and never reads the
current folder.
"""

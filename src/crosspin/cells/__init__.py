"""The one place where a cell is made, from a matrix or from pins, and where its sources are hashed."""

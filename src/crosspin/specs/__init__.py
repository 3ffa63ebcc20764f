"""What a cell is to run: its specification, made from a matrix or from pins, and the identity of its result."""

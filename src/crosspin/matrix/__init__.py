"""From a matrix file, or from pins, to cells."""

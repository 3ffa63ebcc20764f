"""Answers from the tables of pairs: a library, by a package that it depends on."""

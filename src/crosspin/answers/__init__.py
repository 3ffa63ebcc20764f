"""Turns measured results into answers: verdicts, suggestions, explanations and rules."""

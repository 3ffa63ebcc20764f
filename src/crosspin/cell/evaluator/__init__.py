"""Runs a saved model one op at a time, so that each result can be rounded to fp16 and looked at.

The fp16 probes import it. `crosspin scan --run` starts it as a program, as a runtime can crash on a damaged model.
"""

"""The whole night: a new cutoff, the runs that it calls for, and what to say about them."""

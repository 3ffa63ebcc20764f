"""Files, text, dates and requirements: what every layer needs, and what knows nothing of cells."""

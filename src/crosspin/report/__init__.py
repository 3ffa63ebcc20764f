"""The accepted results as a Markdown page, a heat map and a site."""

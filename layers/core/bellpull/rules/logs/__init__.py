"""What the lines of a log mean, and which of them to show. `rules/excerpts.py` puts the steps together."""

"""Makes GitHub show what the records say. Never calls Jenkins."""

"""`bellpull doctor`: checks an installation without changing it, and gives each fault's fix."""

"""`make invoke`: the real `sam local invoke`, against embedded AWS and the stand-ins."""

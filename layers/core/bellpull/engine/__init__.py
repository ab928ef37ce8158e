"""Applies the rules: reads the records, calls Jenkins, saves what changed and notifies the reporter."""

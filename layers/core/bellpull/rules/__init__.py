"""The decisions, as pure functions of the records: the next step of a run, the status, and reuse."""

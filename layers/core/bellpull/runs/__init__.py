"""The records, and the rules that move them: the step function, the status and reuse. Pure."""

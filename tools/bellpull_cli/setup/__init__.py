"""`bellpull setup` and `rotate-webhook-secret`: everything that writes the stack's secrets."""

"""Checks a webhook's signature and enqueues it as a typed message. Calls neither GitHub nor Jenkins."""

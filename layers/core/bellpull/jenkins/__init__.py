"""The Jenkins client: typed values out, and the errors of `bellpull.http`."""

from bellpull.jenkins.api import Jenkins, Refusal, fault_of

__all__ = ["Jenkins", "Refusal", "fault_of"]

"""The Jenkins client: typed values out, and the errors of `bellpull.http`."""

from bellpull.jenkins.api import Jenkins, JenkinsRejected, fault_of

__all__ = ["Jenkins", "JenkinsRejected", "fault_of"]

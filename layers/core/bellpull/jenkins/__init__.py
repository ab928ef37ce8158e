"""Everything that calls Jenkins. It returns typed values, and raises the errors of `bellpull.http`."""

from bellpull.jenkins.api import Jenkins, JenkinsRejected, fault_of

__all__ = ["Jenkins", "JenkinsRejected", "fault_of"]

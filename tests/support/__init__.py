"""What the tests share besides fixtures."""

from tests.support.needs import needed
from tests.support.process import ROOT, Process
from tests.support.waiting import wait_for

__all__ = ["ROOT", "Process", "needed", "wait_for"]

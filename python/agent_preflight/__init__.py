"""Guards an agent's tools against loops, duplicate writes and overspending."""

from ._answers import BadRequest, check, decide
from ._guard import Guard, Report
from ._steps import Refused

__all__ = ["BadRequest", "Guard", "Refused", "Report", "check", "decide"]

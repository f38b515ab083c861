"""Topologies as ordinary Python, the records of their runs, and seats in rooms.

The `substrate` binary schedules, records and replays. Python holds the functions that it calls.
"""

from .._values import SubstrateError
from ._event import Event, Views
from ._job import AsyncJob, Job
from ._record import Outcome, Question, Record
from ._run import RunFailed, resume, run
from ._seat import Seat, Turn
from ._topology import Topology

__all__ = [
    "AsyncJob",
    "Event",
    "Job",
    "Outcome",
    "Question",
    "Record",
    "RunFailed",
    "Seat",
    "SubstrateError",
    "Topology",
    "Turn",
    "Views",
    "resume",
    "run",
]

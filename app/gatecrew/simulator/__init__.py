"""GitHub and a scripted model on loopback, for the tests and the demo."""

from gatecrew.simulator.github import Simulator
from gatecrew.simulator.people import Person
from gatecrew.simulator.refusal import Refused
from gatecrew.simulator.repository import Repository
from gatecrew.simulator.state import (
    CheckRun,
    Comment,
    Deployment,
    Issue,
    Pull,
    QueueEntry,
    Review,
    ReviewComment,
    Team,
    Thread,
)

__all__ = [
    "CheckRun",
    "Comment",
    "Deployment",
    "Issue",
    "Person",
    "Pull",
    "QueueEntry",
    "Refused",
    "Repository",
    "Review",
    "ReviewComment",
    "Simulator",
    "Team",
    "Thread",
]

"""What the host adds to an agent's task, and what it then demands and takes from the result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from gatecrew.agents.kinds import TaskKind
from gatecrew.agents.wording import phrase
from gatecrew.pipeline import tickets
from gatecrew.pipeline.entries import Answer, Concern
from gatecrew.pipeline.outcomes import may_become
from gatecrew.pipeline.tickets import Ticket
from gatecrew.pipeline.value import Problem
from gatecrew.pipeline.workflows import CHOOSING, Workflow
from gatecrew.stages.accounts import Record, by_id, unanswered
from gatecrew.stages.job import Job

Said = Mapping[str, Any]


@dataclass(frozen=True)
class Duties:
    job: Job
    task: TaskKind
    concerns: tuple[Concern, ...]
    items: Mapping[str, str]
    """The earlier list that it answers, by number."""
    issues: Mapping[int, str]
    workflows: Mapping[str, str]
    """Those that it picks from."""

    @classmethod
    async def of(cls, job: Job) -> Self:
        state, stage = job.state, job.step.stage
        task = job.library.catalog.task(stage.task)
        # Whichever stage is sent the change requests answers them, as the build task would.
        latest = {each.id: each for request in state.asked for each in request.concerns}
        concerns = tuple(latest.values()) if stage.name == state.workflow.events.get("revise") else ()
        answers = {"answers": job.library.catalog.task("build").records["answers"]} if concerns else {}
        own = {name: records for name, records in task.records.items() if name != "answers"}
        task = task.model_copy(update={"records": own | answers})
        startable = job.library.startable if stage.chooses and CHOOSING in state.flags else {}
        workflows = {
            name: about for name, about in startable.items() if may_become(state, job.library.named(name))
        }
        if workflows:
            asked = {name: phrase(f"stage.{name}") for name in ("workflow", "why")}
            task = task.model_copy(update={"texts": task.texts | asked})
        issues = await job.forum.issues() if "issues" in stage.sees else {}
        others = {number: line for number, line in issues.items() if number != state.started.number}
        return cls(job, task, concerns, _items(job, task), others, workflows)

    @property
    def sections(self) -> list[tuple[str, str]]:
        state, merge = self.job.state, self.job.merge
        writing = self.job.step.stage.writes
        listings = {
            "workflows": [f"{name}: {about}" for name, about in self.workflows.items()],
            "items": [f"{number}. {item}" for number, item in self.items.items()],
            "issues": list(self.issues.values()),
            "conflicts": [*merge.conflicts, *merge.notes] if merge else [],
            "ci": [request.text for request in state.asked if request.event == "ci_failed" and writing],
        }
        return [
            *((phrase(f"stage.{name}"), "\n".join(lines)) for name, lines in listings.items() if lines),
            *(
                (phrase("stage.concern", id=each.id, place=each.place).strip(), each.text)
                for each in self.concerns
            ),
        ]

    def fault_in(self, said: Said, *, changed: bool) -> str:
        if self.workflows and said["workflow"].strip().lower() not in self.workflows:
            return phrase("stage.no_such_workflow", names=", ".join(self.workflows))
        if self.concerns:
            if fault := unanswered("answers", said["answers"], [concern.id for concern in self.concerns]):
                return fault
            if not changed and any(answer["changed"] for answer in said["answers"]):
                return phrase("stage.nothing_changed")
        if self.items:
            return unanswered(self._items_field, said[self._items_field], self.items)
        return tickets.fault_in(self.tickets(said)) if "tasks" in self.task.records else ""

    @property
    def _items_field(self) -> str:
        return next(iter(self.task.records))

    def answers(self, said: Said) -> tuple[Answer, ...]:
        given = by_id(said.get("answers", ()) if self.concerns else ())
        return tuple(
            Answer(concern=each, changed=given[each.id]["changed"], text=given[each.id]["reply"])
            for each in self.concerns
        )

    def rulings(self, said: Said) -> list[tuple[str, Record]]:
        given = by_id(said[self._items_field]) if self.items else {}
        return [(item, given[number]) for number, item in self.items.items()]

    def tickets(self, said: Said) -> tuple[Ticket, ...]:
        return tuple(Ticket(**task) for task in said["tasks"]) if "tasks" in self.task.records else ()

    def workflow(self, said: Said) -> Workflow | None:
        return self.job.library.named(said["workflow"].strip().lower()) if self.workflows else None

    def duplicates(self, said: Said) -> list[int]:
        """Only issues that it was shown."""
        named = (each.strip().lstrip("#").partition(" ")[0] for each in said.get("duplicates", ()))
        known = {str(number): number for number in self.issues}
        return list(dict.fromkeys(known[each] for each in named if each in known))


def _items(job: Job, task: TaskKind) -> dict[str, str]:
    if not job.step.stage.answers:
        return {}
    if not any("id" in records.texts for records in list(task.records.values())[:1]):
        raise Problem(f"The task {task.name} has no records with an `id`, so it cannot answer a list.")
    part, _, name = job.step.stage.answers.partition(".")
    done = job.state.latest(part)
    # A brief with no criteria, or one that was read back from a branch, leaves the task as the one item.
    items = (done.result.lists.get(name, ()) if done else ()) or (job.state.task.title,)
    return {str(number): item for number, item in enumerate(items, 1)}

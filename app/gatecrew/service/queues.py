"""Jobs on DBOS. It only dispatches: our tables say what is due, so a job may be run twice or lost."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, EnqueueOptions

from gatecrew.store.database import sqlite_engine

T = TypeVar("T")
Job = Literal["handle", "advance", "publish", "reply", "chore"]
STAGES = "stages"
_LIVE = ("ENQUEUED", "PENDING", "DELAYED")
# Each poll costs milliseconds. All that this process enqueues wakes its queue, so polls are only a net.
_POLL_SECONDS = 2
# A step that takes the process down with it each time must not do so for ever.
_CRASHES = 10
log = structlog.get_logger()


async def _outside(call: Callable[[], T]) -> T:
    """Off the event loop, and without the calling job's context, which would make this part of that job."""
    return await asyncio.get_running_loop().run_in_executor(None, call)


class Queues:
    """One queue for each kind of job, so that a paced write never delays a `/cancel`."""

    def __init__(self) -> None:
        self._waiting: set[tuple[str, str]] = set()
        self._running: set[tuple[str, str]] = set()
        self._tasks: set[asyncio.Task[object]] = set()
        self._working: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._closing = False

    async def launch(
        self,
        path: Path,
        jobs: Mapping[Job, Callable[[str], Awaitable[None]]],
        perform: Callable[[str, str], Awaitable[None]],
        steps: int,
        steps_per_installation: int,
    ) -> None:
        @DBOS.workflow(name="job")
        async def job(kind: Job, key: str) -> None:
            self._own(asyncio.current_task())
            self._waiting.discard((kind, key))
            self._running.add((kind, key))
            try:
                await jobs[kind](key)
            except Exception:
                log.exception("job failed, and stays due", job=kind, key=key)
            finally:
                self._running.discard((kind, key))
                if (kind, key) in self._waiting:
                    _wake_soon(kind)

        @DBOS.workflow(name="step", max_recovery_attempts=_CRASHES)
        async def step(run: str, step_id: str) -> None:
            self._own(asyncio.current_task())
            self._waiting.discard((STAGES, f"{run}/{step_id}"))
            # We stop it ourselves: DBOS frees a cancelled step's place before its processes have ended.
            work = self._working[run, step_id] = asyncio.ensure_future(perform(run, step_id))
            self._own(work)
            try:
                await asyncio.wait([work])
                if not work.cancelled():
                    work.result()
            finally:
                del self._working[run, step_id]
                if any(kind == STAGES for kind, _ in self._waiting):
                    _wake_soon(STAGES)

        DBOS(
            config={
                "name": "gatecrew",
                # Pinned, or any change to the code would strand the work that is pending.
                "application_version": "1",
                "system_database_url": f"sqlite:///{path}",
                "system_database_engine": sqlite_engine(path, durable=False),
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
            }
        )
        DBOS.launch()
        register = partial(DBOS.register_queue_async, polling_interval_sec=_POLL_SECONDS)
        for kind in jobs:
            await register(kind, partition_concurrency=1)
        await register(STAGES, worker_concurrency=steps, partition_concurrency=steps_per_installation)

    async def close(self) -> None:
        """Jobs that are cut short here stay pending, as after a crash."""
        self._closing = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        # DBOS has made its own thread pool the loop's default, and shuts that down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
        await _outside(DBOS.destroy)

    def _own(self, task: asyncio.Task[object] | None) -> None:
        if task:
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            if self._closing:
                task.cancel()

    def ask(self, kind: Job, key: str) -> None:
        """Jobs with one key run one at a time. Asking again before the job has begun adds nothing."""
        if (kind, key) not in self._waiting:
            self._waiting.add((kind, key))
            options: EnqueueOptions = {"workflow_name": "job", "queue_name": kind}
            self._own(asyncio.create_task(self._enqueue(options, key, kind, key)))

    async def remind(self, kind: Job, key: str) -> None:
        """Like `ask`, for the sweep: it adds nothing while that job, or an earlier reminder, is in hand."""
        if (kind, key) in self._running:
            return
        once: EnqueueOptions = {
            "workflow_name": "job",
            "queue_name": kind,
            "deduplication_id": key,
            "duplication_policy": "return-existing",
        }
        await self._enqueue(once, key, kind, key)

    async def start_step(self, run: str, step_id: str, installation: int) -> bool:
        """False if the step was run before and is no longer running."""
        once: EnqueueOptions = {
            "workflow_name": "step",
            "queue_name": STAGES,
            "workflow_id": f"{run}/{step_id}",
        }
        before = await _outside(partial(DBOS.get_workflow_status, once["workflow_id"]))
        if before is None:
            self._waiting.add((STAGES, once["workflow_id"]))
            await self._enqueue(once, str(installation), run, step_id)
        return before is None or before.status in _LIVE

    async def stop_step(self, run: str, step_id: str) -> None:
        """One that is still waiting for a worker will find that it is not wanted, and end at once."""
        if (work := self._working.get((run, step_id))) and not work.cancelling():
            work.cancel()

    async def steps(self, run: str) -> list[str]:
        """Those that are running, or waiting for a worker."""
        listing = partial(
            DBOS.list_workflows,
            workflow_id_prefix=f"{run}/",
            status=list(_LIVE),
            load_input=False,
            load_output=False,
        )
        return [found.workflow_id.partition("/")[2] for found in await _outside(listing)]

    async def forget_ended(self) -> None:
        """DBOS deletes nothing by itself."""
        listing = partial(
            DBOS.list_workflows, status="SUCCESS", limit=500, load_input=False, load_output=False
        )
        while ended := await _outside(listing):
            await _outside(partial(DBOS.delete_workflows, [found.workflow_id for found in ended]))

    async def _enqueue(self, options: EnqueueOptions, partition: str, *arguments: str) -> None:
        placed: EnqueueOptions = {**options, "queue_partition_key": partition}
        await _outside(partial(DBOS.enqueue_workflow_with_options, placed, *arguments))
        queue = options["queue_name"]
        if (queue, partition) not in self._running:
            _wake(queue)
            # The job before it may have ended without DBOS having recorded that yet.
            asyncio.get_running_loop().call_later(0.2, self._wake_if_waiting, queue, partition)

    def _wake_if_waiting(self, queue: str, key: str) -> None:
        if (queue, key) in self._waiting:
            _wake(queue)


def _wake_soon(queue: str) -> None:
    """The job's place frees only once DBOS has recorded its end."""
    for delay in (0.02, 0.2):
        asyncio.get_running_loop().call_later(delay, _wake, queue)


def _wake(queue: str) -> None:
    try:
        DBOS.wake_queue(queue)
    except Exception:
        log.debug("the queues have closed")

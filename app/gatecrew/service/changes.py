"""Something has changed on GitHub. Finds the runs that it bears on, and has them look."""

from gatecrew.pipeline import export
from gatecrew.pipeline.intents import Changed
from gatecrew.service import pulls
from gatecrew.service.desk import Desk
from gatecrew.store.runs import Run


async def changed(desk: Desk, news: Changed) -> None:
    repository = desk.repository
    if repository.full_name.endswith("/.github"):
        desk.places.app.forget_owner_files(repository.installation)
    runs = await desk.runs.about(repository.id, news.number, news.branch, news.commit)
    onto = (
        await desk.runs.live(repository.id, "pull", news.branch) if news.branch and not news.is_pull else []
    )
    governed = await desk.runs.live(repository.id, "checks") if news.settings else []
    unknown = news.is_pull and all(run.pull != news.number for run in runs)
    if not (runs or onto or governed or unknown):
        return
    desk.places.app.repository(repository)
    if news.sender == (await desk.places.app.identity()).login:
        # The App's own doings are in its ledgers already, but for its housekeeping pull requests.
        runs = [run for run in runs if run.delivers == "checks"]
        unknown = unknown and not export.is_run_branch(news.branch)
    # First, since the publisher checks a green run by itself, and never gives up.
    for run in (*runs, *onto, *governed):
        await desk.runs.look_again(run.id)
        desk.moved(run.id)
    if (
        unknown
        and (pull := await desk.api.pull(news.number)).state == "open"
        and not await pulls.is_the_crews(desk, pull)
    ):
        await pulls.follow(desk, pull)
    for run in (*runs, *governed):
        await _look(desk, run, news)


async def _look(desk: Desk, run: Run, news: Changed) -> None:
    watch = await desk.watch(run)
    cancelled = (await watch.state()).cancelled
    # Going on spends money, and someone who may only triage can reopen an issue.
    if (
        cancelled
        and cancelled.closed
        and news.number
        and run.delivers != "checks"
        and await desk.may_write(news.sender)
    ):
        await watch.reopen(news.sender)
    await watch.catch_up()

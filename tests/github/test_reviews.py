"""Reviews, threads, teams and queues, through the client."""

from datetime import UTC, datetime

import pytest

from gatecrew.github.errors import GitHubError, Gone
from gatecrew.github.models import Inline

CART = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def pull(maintainer):
    maintainer.push("round", {"cart.py": CART})
    return maintainer.open_pull("round")


async def test_a_review_starts_threads_that_follow_the_code(api, github, repo, maintainer, pull):
    inline = [
        Inline(path="cart.py", start_line=2, line=3, body="Off by one."),
        Inline(path="cart.py", start_line=8, line=8, body="Unused."),
    ]
    with pytest.raises(GitHubError, match="Line could not be resolved"):
        await api.create_review(1, pull.head_sha, "No", [*inline, Inline(path="cart.py", line=11, body="?")])
    review = await api.create_review(1, pull.head_sha, "NEEDS WORK", inline)
    assert await api.reviews(1) == (review,)
    assert (review.author, review.state, review.commit_id) == (github.bot_login, "COMMENTED", pull.head_sha)

    repo.person("gatecrew", "read").reply(pull.review_comments[0], "I have the App's name.")
    maintainer.push(pull, {"cart.py": CART.replace("line 2\n", "two\nand a half\n")})
    first, second = await api.threads(1)
    assert (first.line, second.line) == (0, 9)
    assert first.hunk.endswith("+line 3")
    authors = [(each.author, each.is_bot) for each in first.comments]
    assert authors == [("gatecrew[bot]", True), ("gatecrew", False)]

    await api.reply_in_thread(1, first.comments[0].id, "Fixed.")
    await api.resolve_thread(first.id)
    assert [(each.resolved, each.comments[-1].body) for each in await api.threads(1)] == [
        (True, "Fixed."),
        (False, "Unused."),
    ]
    assert len(github.requests.writes.matching("POST", "/graphql")) == 1

    with pytest.raises(Gone):
        await api.threads(99)
    github.grant(repo, {"pull_requests": "write", "contents": "read"})
    with pytest.raises(GitHubError, match="needs write access to pull requests and contents"):
        await api.resolve_thread(second.id)


async def test_every_page_of_threads_and_of_their_comments_is_read(api, github, maintainer):
    maintainer.push("long", {"long.py": "x\n" * 51})
    pull = maintainer.open_pull("long")
    maintainer.review(pull, comments={("long.py", line): "Why?" for line in range(1, 52)})
    for number in range(21):
        maintainer.reply(pull.threads[-1].comments[0], str(number))
    github.fail("POST", "/graphql", skip=1)

    threads = await api.threads(1)

    assert [thread.line for thread in threads] == list(range(1, 52))
    assert [comment.body for comment in threads[-1].comments] == ["Why?", *map(str, range(21))]


async def test_the_queue_is_given_in_order(api, github, repo, maintainer, pull):
    assert await api.queue(repo.default_branch) == ()
    repo.protect(required_checks=["test"], queue=True)
    bot = repo.person("dependabot[bot]")
    bot.push("bump", {"requirements.txt": "left-pad==2\n"})
    bump = bot.open_pull("bump")
    for each in (bump, pull):
        repo.report_check(each, "test", "success")
        maintainer.enqueue(each)

    entries = await api.queue(repo.default_branch)

    assert [(each.number, each.pull_head, each.group_head) for each in entries] == [
        (2, bump.head_sha, repo.queue[0].sha),
        (1, pull.head_sha, repo.queue[1].sha),
    ]
    assert [each.author_is_bot for each in await api.open_pulls()] == [True, False]
    assert await api.permission("dependabot[bot]") == "none"
    github.grant(repo, {"pull_requests": "write"})
    with pytest.raises(GitHubError, match="needs read access to merge queues"):
        await api.queue(repo.default_branch)


async def test_a_team_that_cannot_be_read_is_not_an_empty_one(api, github, repo, maintainer):
    reader, invited = repo.person("reader", "read"), repo.person("invited", "read")
    repo.team("on-call", [reader], parent=repo.team("release", [maintainer], invited=[invited]))
    logins = ("Maintainer", "reader", "invited", "stranger")

    assert [await api.in_team("shop", "release", login) for login in logins] == [True, True, False, False]
    assert not await api.in_team("shop", "on-call", "maintainer")
    with pytest.raises(GitHubError, match="no team `shop/relaese`"):
        await api.in_team("shop", "relaese", "maintainer")
    github.grant(repo, {"contents": "write"})
    with pytest.raises(GitHubError, match="needs the permission members=read"):
        await api.in_team("shop", "release", "maintainer")


async def test_buttons_last_until_an_update_leaves_them_out(api, repo, pull):
    start = ("review", "Review", "Start the review")
    run = await api.create_check(pull.head_sha, "verdict", "1", "failure", "Waits", "", buttons=[start])
    [shown] = pull.check("verdict").actions
    assert (shown["identifier"], shown["label"], shown["description"]) == start

    await api.update_check(run.id, "success", "Done", "")
    assert pull.check("verdict").actions == []


async def test_issues_are_opened_nested_and_closed_by_githubs_clock(api, github, repo, issue, pull):
    github.clock.advance(86_400)
    before = await api.now()
    part = await api.create_issue("Round cents", "Half up.", ["task"])
    assert before <= datetime.fromtimestamp(repo.issues[-1].created_at, UTC)
    assert before.timestamp() > issue.created_at + 86_399

    await api.add_sub_issue(issue.number, part.id)
    await api.add_sub_issue(issue.number, part.id)
    with pytest.raises(GitHubError, match="circular"):
        await api.add_sub_issue(part.number, issue.id)
    await api.update_issue(part.number, state="closed")

    [child] = await api.sub_issues(issue.number)
    assert (child.id, child.body, child.labels, child.state) == (part.id, "Half up.", ("task",), "closed")
    assert [[each.number for each in await api.recent_issues(n)] for n in (0, 1, 9)] == [[], [3], [3, 1]]
    assert (await api.issue(pull.number)).is_pull

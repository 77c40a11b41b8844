"""Whose a repository is and what it is called: names, forks and transfers."""

from gatecrew.simulator.git import Git
from gatecrew.simulator.refusal import invalid
from gatecrew.simulator.rules import installations
from gatecrew.simulator.shapes import accounts
from gatecrew.simulator.state import Account, Repo


def claim(repo: Repo, owner: Account, name: str) -> None:
    """The name that it had redirects here, until another repository takes it."""
    key = f"{owner.login}/{name}".lower()
    holder = repo.world.names.get(key)
    if holder and holder is not repo and holder.full_name.lower() == key:
        raise invalid("Repository", "name already exists on this account", field="name")
    repo.owner, repo.name, repo.world.names[key] = owner, name, repo


def transfer(repo: Repo, owner: Account, *, installed: bool) -> None:
    """The old owner's installation loses it. Only the new owner's hears `transferred`."""
    former = repo.owner
    claim(repo, owner, repo.name)
    if repo.installation:
        installations.withdraw(repo.installation, repo)
    if installed:
        installations.install(repo)
    changes = {"owner": {"from": {"organization": accounts.organization(former)}}}
    repo.world.emit("repository", "transferred", repo, repo.world.app.owner, changes=changes)


def fork_of(repo: Repo, owner: str) -> Repo | None:
    forks = (each for each in repo.world.repositories.values() if each.parent is repo)
    return next((fork for fork in forks if fork.owner.login == owner), None)


def fork(repo: Repo, owner: Account) -> Repo:
    """It has the default branch alone. As on GitHub, the two keep their objects together."""
    world, number = repo.world, repo.world.next_id()
    fork = Repo(
        world=world,
        id=number,
        owner=owner,
        name=repo.name,
        git=Git(repo.path.with_name(f"fork-{number}.git")),
        default_branch=repo.default_branch,
        private=repo.private,
        drafts=repo.drafts,
        created_at=world.clock.now(),
        roles={owner.login: "admin"},
        parent=repo,
    )
    claim(fork, owner, repo.name)
    ref = f"refs/heads/{repo.default_branch}"
    (fork.path / "refs").mkdir(parents=True)
    (fork.path / "objects").symlink_to(repo.path / "objects")
    (fork.path / "HEAD").write_text(f"ref: {ref}\n", "utf-8")
    fork.refs = {ref: repo.sha(repo.default_branch)}
    fork.git.move(ref, fork.refs[ref])
    world.repositories[fork.id] = fork
    return fork

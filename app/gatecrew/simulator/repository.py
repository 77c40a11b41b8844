"""A repository as a story holds it: its state to look at, and its settings to change."""

from collections.abc import Sequence

from gatecrew.simulator.people import Person, acting
from gatecrew.simulator.refusal import invalid
from gatecrew.simulator.rules import checks
from gatecrew.simulator.state import ROLES, CheckRun, Protection, Pull, Repo, Role


class Repository(Repo):
    def person(
        self, login: str, role: Role | None = "write", *, bot: bool = False, member: bool = False
    ) -> Person:
        """Asking again changes the role. A member of the organisation shows as MEMBER, whatever the role."""
        if role not in ROLES:
            raise ValueError(f"{role!r} is not a role. Use one of {ROLES}.")
        with self.world.lock:
            if bot:
                account = self.world.account(f"{login.removesuffix('[bot]')}[bot]", "Bot")
            else:
                account = self.world.account(login)
            self.roles[account.login] = role
            if member:
                self.members.add(account.login)
        return Person(self, account)

    def protect(
        self, branch: str | None = None, *, required_checks: Sequence[str] = (), pinned: bool = False
    ) -> None:
        """Pinned checks count only when the App under test reports them."""
        with self.world.lock:
            protection = Protection(tuple(required_checks), self.world.app if pinned else None)
            self.protections[branch or self.default_branch] = protection

    def report_check(
        self, ref: str | Pull, name: str, conclusion: checks.Conclusion | None, app: str = "ci"
    ) -> CheckRun:
        """A check run from some other App."""
        with acting(self.world):
            other = self.world.register(app, {"checks": "write"})
            change = checks.Change(status="in_progress", conclusion=conclusion)
            return checks.create(self, other, name, self.sha(ref), change)

    def claim_name(self, name: str) -> None:
        """The name that it had redirects here, until another repository takes it."""
        key = f"{self.owner.login}/{name}".lower()
        holder = self.world.names.get(key)
        if holder and holder is not self and holder.full_name.lower() == key:
            raise invalid("Repository", "name already exists on this account", field="name")
        self.name, self.world.names[key] = name, self

    def rename(self, name: str) -> None:
        """To `store` or `acme/store`. The owner stays."""
        name = name.removeprefix(f"{self.owner.login}/")
        if "/" in name:
            raise ValueError(f"A rename keeps the owner, {self.owner.login}. The simulator has no transfers.")
        with acting(self.world):
            changes = {"repository": {"name": {"from": self.name}}}
            self.claim_name(name)
            self.world.emit("repository", "renamed", self, self.world.app.owner, changes=changes)

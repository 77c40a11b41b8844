"""One repository, its people and its scripted crew, in the words of a story."""

from dataclasses import dataclass
from itertools import count

from gatecrew.simulator.model import finish
from gatecrew.simulator.sample import sample, script, usual
from tests.stories.server import PATIENCE, eventually

VERDICT = "gatecrew/verdict"
MISTAKE, FIX = sample()["rounds"]
_owners = count(1)


def writing(files, headline="Done.", document="As asked."):
    """A round in which the engineer makes the fix, and writes these files too."""
    return {"write": {**FIX["write"], **files}, "headline": headline, "document": document}


def answer(task, **changes):
    return lambda turn: finish(**{**usual(turn), **changes})


def finding(category="correctness", severity="blocker", **changes):
    usual = {"title": "The threshold is repeated", "failure": "It drifts.", "fix": "Share it."}
    place = {"path": "shop.py", "line": 6, "quote": "return subtotal >= FREE_FROM"}
    return {"category": category, "severity": severity, **usual, **place, **changes}


@dataclass
class Rule:
    who: str
    reply: object
    round: int | None
    times: float


class Crew:
    """The sample's script, which makes the fix in one round, with a story's exceptions."""

    def __init__(self):
        self.rounds, self.rules, self.turns = [FIX], [], []

    def on(self, who, reply, *, round=None, times=float("inf")):
        """`who` is a task or a role. `reply` may be a function of the turn, whose None passes it on."""
        self.rules.append(Rule(who, reply, round, times))

    def of(self, who):
        return [turn for turn in self.turns if who in (turn.task, turn.role)]

    def __call__(self, turn):
        self.turns.append(turn)
        for rule in self.rules:
            if rule.who in (turn.task, turn.role) and rule.round in (None, turn.round) and rule.times > 0:
                rule.times -= 1
                reply = rule.reply
                while callable(reply):
                    reply = reply(turn)
                if reply:
                    return reply
        return script(turn, self.rounds)


class Story:
    def __init__(self, github, model, server):
        self.github, self.model, self.server = github, model, server
        self.crew = model.script = Crew()
        self.repo = self.issue = self.maintainer = None
        self._seen = set()

    def create(self, files=(), *, settings="", mutants=False, **options):
        """Each repository has its own owner, and so its own rate limits. Mutants are slow, so optional."""
        if "source" not in options and files is not None:
            files = {**sample()["files"], **dict(files)}
            files[".github/gatecrew.yml"] += settings + ("" if mutants else "timeouts: {mutation: 0.001}\n")
        self.repo = self.github.create_repository(f"acme-{next(_owners)}/shop", files or None, **options)
        self.repo.protect(required_checks=[VERDICT], pinned=True)
        self.maintainer = self.repo.person("maintainer", "write")
        return self.repo

    def label(self, *labels, **text):
        if self.repo is None:
            self.create()
        self.issue = self.maintainer.open_issue(**{**sample()["issue"], **text})
        self.maintainer.label(self.issue, *labels or ["gatecrew"])
        return self.issue

    @property
    def pull(self):
        return eventually(lambda: self.repo.pulls)[0]

    def comments(self, kind):
        everywhere = [comment for place in self.repo.numbered for comment in place.replies]
        ours = [comment for comment in everywhere if comment.body.startswith(f"<!-- gatecrew {kind} ")]
        return sorted(ours, key=lambda comment: comment.id)

    @property
    def status(self):
        return eventually(lambda: self.comments("status"))[-1].body

    def gate(self, saying="", seconds=PATIENCE):
        """Waits for the next gate's comment, which must say so."""
        comment = eventually(
            lambda: [each for each in self.comments("gate") if each.id not in self._seen], seconds
        )[0]
        self._seen.add(comment.id)
        assert saying in comment.body
        return comment

    def release_gate(self, seconds=PATIENCE):
        self.gate("Ready for your decision", seconds)
        return self.pull

    def say(self, text, person=None, place=None):
        """Comments, and gives the App's answer: its reply, or its reaction."""
        place = place or (self.repo.pulls or [self.issue])[0]
        return self.answer_to((person or self.maintainer).comment(place, text))

    def answer_to(self, comment):
        def answered():
            replies = [
                each.body for each in self.comments("reply") + self.comments("access") if each.id > comment.id
            ]
            return comment.reactions or replies

        return eventually(answered)[0]

    def conclusion(self, name=VERDICT):
        check = self.pull.check(name)
        return check and check.conclusion

    def until(self, conclusion, name=VERDICT):
        eventually(lambda: self.conclusion(name) == conclusion)
        return self.pull.check(name)

    def settle(self):
        """Waits until the App has dealt with all that was said on the issue so far."""
        asked = self.maintainer.comment(self.issue, "/help")
        eventually(
            lambda: [each for each in self.issue.replies if each.id > asked.id and "| command |" in each.body]
        )

    def everything_on_github(self):
        """All text that the App has sent, and every object in the repository."""
        sent = "\n".join(str(request.body) for request in self.github.requests)
        return sent + self.repo.git.run("cat-file", "--batch-all-objects", "--batch").decode(errors="replace")

"""What a stage may change. It is enforced on the diff, so it holds for shell edits too."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from pathspec import GitIgnoreSpec

from gatecrew.evidence.paths import kind_of
from gatecrew.pipeline.export import FOLDER
from gatecrew.settings.repository import PATH as SETTINGS_FILE
from gatecrew.settings.repository import RepositorySettings

Ruling = Literal["allowed", "protected", "refused"]

# What decides how gatecrew behaves, and what runs with the repository's secrets on a push.
PROTECTED = (
    f"/{SETTINGS_FILE}",
    "/.github/gatecrew/",
    "/.github/workflows/",
    "/.github/actions/",
    "/.buildkite/",
    "/.circleci/",
    "/.gitlab-ci.yml",
    "/.travis.yml",
    "/azure-pipelines.yml",
    "Jenkinsfile",
)
_IN_WORDS = {
    "source": "source code",
    "tests": "tests",
    "docs": "documentation",
    "new_tests": "new test files",
}


def _patterns(lines: Sequence[str]) -> GitIgnoreSpec:
    # Some file systems ignore letter case, so a rule that heeded it could be stepped around.
    return GitIgnoreSpec.from_lines(line.casefold() for line in lines)


@dataclass(frozen=True)
class Permissions:
    writes: tuple[str, ...]
    settings: RepositorySettings
    existing: Collection[str]
    named: GitIgnoreSpec
    protected: GitIgnoreSpec
    held: Collection[str]

    @classmethod
    def of(
        cls,
        writes: tuple[str, ...],
        settings: RepositorySettings,
        existing: Collection[str],
        held: Collection[str],
    ) -> "Permissions":
        """Each of `writes` is a kind of file, or a pattern, which opens even what is protected."""
        named = _patterns([name for name in writes if name not in _IN_WORDS])
        return cls(
            writes, settings, existing, named, _patterns([*PROTECTED, *settings.protected_paths]), held
        )

    def ruling(self, path: str) -> Ruling:
        folded = path.casefold()
        if _touches_export(folded):
            return "refused"
        if self.named.match_file(folded):
            return "allowed"
        if not self._is_of_a_kind_it_writes(path):
            return "refused"
        return "protected" if path in self.held or self.protected.match_file(folded) else "allowed"

    def _is_of_a_kind_it_writes(self, path: str) -> bool:
        kind = kind_of(path, self.settings)
        if kind == "tests" and "new_tests" in self.writes and path not in self.existing:
            return True
        return (kind if kind in ("tests", "docs") else "source") in self.writes

    def refusal(self, path: str) -> str:
        if self.ruling(path) != "refused":
            return ""
        if _touches_export(path.casefold()):
            return f"{FOLDER}/ holds the record of runs, and only the host writes it."
        return f"This stage may change {self._kinds()}."

    def _kinds(self) -> str:
        return ", ".join(_IN_WORDS.get(name, name) for name in self.writes) or "nothing"

    def __str__(self) -> str:
        if "source" not in self.writes:
            return self._kinds()
        guarded = ", ".join(
            ["CI workflows", SETTINGS_FILE, *self.settings.protected_paths, *sorted(self.held)]
        )
        return f"{self._kinds()}. A change to any of these stops the run until a person agrees: {guarded}"


def _touches_export(path: str) -> bool:
    """Also true of a file or link that stands where the export's folder must go."""
    return f"{path}/".startswith(f"{FOLDER}/") or FOLDER.startswith(f"{path}/")

"""What a hosted model adds to a scripted one: a cache of prefixes, a bill, and the time that it takes."""

import hashlib
from dataclasses import dataclass, field

CHARACTERS_PER_TOKEN = 4
CACHED_PRICE = 0.1
# As OpenAI's cache works: in steps of 128 tokens, from 1,024 up.
_BLOCK, _SHORTEST = 128, 1024


@dataclass(frozen=True)
class Latency:
    """In seconds. An answer begins once the prompt is read, and cached tokens take no reading."""

    call: float = 0
    input_token: float = 0
    output_token: float = 0
    answer: float = 0
    """For writing an answer, whatever its length."""

    def reading(self, tokens: int) -> float:
        return self.call + tokens * self.input_token

    def writing(self, tokens: int) -> float:
        return self.answer + tokens * self.output_token


@dataclass
class Bill:
    """For one request. Its times are those of `time.monotonic`, and `answered` is 0 until then."""

    tokens: int
    cached: int
    arrived: float
    answered: float = 0

    @property
    def billed(self) -> float:
        """Input tokens at the full price."""
        return self.tokens - self.cached * (1 - CACHED_PRICE)


@dataclass
class PrefixCache:
    """It forgets nothing, and charges nothing for keeping a prefix."""

    _kept: set[bytes] = field(default_factory=set)

    def found(self, prompt: str) -> int:
        """How many of its first tokens an earlier prompt had too."""
        tokens = _BLOCK * len(self._kept.intersection(_prefixes(prompt)))
        return tokens if tokens >= _SHORTEST else 0

    def keep(self, prompt: str) -> None:
        self._kept.update(_prefixes(prompt))


def _prefixes(prompt: str) -> list[bytes]:
    size, digest, prefixes = _BLOCK * CHARACTERS_PER_TOKEN, hashlib.sha256(), []
    for end in range(size, len(prompt) + 1, size):
        digest.update(prompt[end - size : end].encode(errors="replace"))
        prefixes.append(digest.digest())
    return prefixes

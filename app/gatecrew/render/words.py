"""The words for outcomes and amounts, the same on GitHub and in a terminal."""

from collections.abc import Sequence

from gatecrew.pipeline.findings import Finding, verdict_of
from gatecrew.pipeline.usage import Usage

OUTCOMES = {
    "pass": "PASS",
    "pass_with_notes": "PASS WITH NOTES",
    "needs_work": "NEEDS WORK",
    "security_fail": "SECURITY FAIL",
    "proven": "proven",
    "no_code_change": "no code changed",
    "unproven": "unproven",
    "needs_decision": "needs a decision",
    "agreed": "changed expectations approved",
    "noted": "passed, with a note",
    "overridden": "overridden",
    "failed": "failed",
    "error": "could not tell",
    "awaits_ci": "waiting for CI",
    "ci_failed": "CI did not pass",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def review_headline(findings: Sequence[Finding]) -> str:
    return OUTCOMES[verdict_of(findings)] + (f": {counted(len(findings), 'finding')}" if findings else "")


def cost(usage: Usage) -> str:
    tokens = counted(usage.tokens, "token")
    if usage.unpriced_tokens and not usage.usd:
        return f"{tokens}, at no known price"
    return f"{'over ' if usage.unpriced_tokens else ''}${usage.usd:,.2f} for {tokens}"

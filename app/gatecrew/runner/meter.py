"""Counts what a step spends, and stops it at the run's, the day's or the month's cap."""

from dataclasses import dataclass
from datetime import UTC, datetime

from gatecrew.pipeline.entries import Spend
from gatecrew.pipeline.steps import next_steps
from gatecrew.pipeline.usage import Usage
from gatecrew.pipeline.value import Problem
from gatecrew.settings.budget import BudgetSettings
from gatecrew.store.ledgers import Ledgers


class OverBudget(Problem):
    pass


class Superseded(Exception):
    """The run has moved on, and no longer wants this step."""


@dataclass(frozen=True)
class LedgerMeter:
    ledgers: Ledgers
    run: str
    step: str
    caps: BudgetSettings
    repository_usd: float | None

    async def check(self) -> None:
        state = await self.ledgers.state(self.run)
        if self.step not in {step.id for step in next_steps(state)}:
            raise Superseded
        caps, today = self.caps, datetime.now(UTC).date()
        run_usd = caps.run_usd if self.repository_usd is None else min(caps.run_usd, self.repository_usd)
        if cap := _reached(state.spent_since_grant, run_usd, caps.run_tokens):
            raise OverBudget(f"This run has used its budget of {cap}. Going on allows as much again.")
        for period, since, usd, tokens in (
            ("day", today, caps.day_usd, caps.day_tokens),
            ("month", today.replace(day=1), caps.month_usd, caps.month_tokens),
        ):
            if cap := _reached(await self.ledgers.spent_since(since), usd, tokens):
                raise OverBudget(
                    f"The server has used its budget of {cap} for the {period} (UTC). "
                    f"Go on next {period}, or once its operator has raised the cap."
                )

    async def record(self, usage: Usage) -> None:
        await self.ledgers.append(self.run, Spend(step=self.step, usage=usage))


def _reached(spent: Usage, usd: float, tokens: int) -> str:
    if spent.usd >= usd:
        return f"${usd:,.2f}"
    return f"{tokens:,} tokens" if spent.unpriced_tokens >= tokens else ""

"""What the operator lets the crew spend."""

from pydantic import PositiveFloat, PositiveInt

from gatecrew.settings.environment import FromEnvironment


class BudgetSettings(FromEnvironment):
    run_usd: PositiveFloat = 10
    day_usd: PositiveFloat = 100
    month_usd: PositiveFloat = 1000
    # A model with no known price is held to these instead.
    run_tokens: PositiveInt = 10_000_000
    day_tokens: PositiveInt = 100_000_000
    month_tokens: PositiveInt = 1_000_000_000

"""What model calls cost."""

from gatecrew.pipeline.value import Value


class Usage(Value):
    input_tokens: int = 0
    """All of the prompt, cached or not."""
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    unpriced_tokens: int = 0
    """Tokens of models with no known price, which `usd` leaves out."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in Usage.model_fields})

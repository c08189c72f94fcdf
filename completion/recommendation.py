"""Estimates the largest model that a machine can run in time, from the speed of another."""

from dataclasses import dataclass

from .prompt.budget import MIN_TOKENS, THINKING_S

PARAMETERS = {"0.5B": 0.49e9, "1.5B": 1.54e9, "7B": 7.62e9, "14B": 14.8e9}
"""The sizes of Qwen2.5-Coder under the Apache licence, smallest first."""
TORCH_BYTES, GGUF_BYTES = 2.0, 1.1
"""The memory that a parameter takes."""
MEMORY_SHARE = 0.5


@dataclass(frozen=True)
class Speed:
    """What was measured on a model with so many parameters."""

    parameters: float
    line_ms: float
    tokens_per_second: float

    def scaled_to(self, parameters: float) -> "Speed":
        factor = parameters / self.parameters
        return Speed(parameters, self.line_ms * factor, self.tokens_per_second / factor)

    def is_enough_for(self, budget_ms: int) -> bool:
        """Whether it writes a line within the budget, and reads a prompt while the user thinks."""
        return self.line_ms <= budget_ms and self.tokens_per_second * THINKING_S >= MIN_TOKENS


def largest_model(
    measured: Speed, budget_ms: int, memory_bytes: int, *, as_gguf: bool
) -> tuple[str, Speed] | None:
    """The model's name and its estimated speed. None if even the smallest is too much."""
    for size, parameters in reversed(PARAMETERS.items()):
        speed = measured.scaled_to(parameters)
        needed_bytes = parameters * (GGUF_BYTES if as_gguf else TORCH_BYTES)
        if speed.is_enough_for(budget_ms) and needed_bytes <= MEMORY_SHARE * memory_bytes:
            name = f"Qwen2.5-Coder-{size}"
            return (f"ggml-org/{name}-Q8_0-GGUF" if as_gguf else f"Qwen/{name}"), speed
    return None

"""The `treecoder/status` notification, which docs/protocol.md describes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from ..completion import Completion
from ..completion.results import outages

METHOD = "treecoder/status"
MAX_REJECTED = 5
NOTHING_TO_ADD = "nothing to add"

State: TypeAlias = Literal["loading", "ready", "error"]


@dataclass(frozen=True)
class Status:
    state: State
    """`error` means that no completion is possible."""
    message: str
    percent: int | None = None
    """Of a download."""
    may_pass: bool = False
    """The error is that a server, or the network, is away. It may come back."""

    @property
    def label(self) -> str:
        return self.state if self.percent is None else f"downloading {self.percent}%"


@dataclass(frozen=True)
class Outcome:
    """How a request went."""

    completion: Completion
    silence: str = ""
    """In a few words, why nothing is shown, if the completion itself does not tell."""
    enabled: Sequence[str] = ()
    notes: Sequence[str] = ()

    def fields(self, latency_ms: int) -> dict[str, Any]:
        suggestions = self.completion.suggestions
        return {
            "label": self._label(latency_ms),
            "latencyMs": latency_ms,
            "shown": len(suggestions),
            "enabled": self.enabled,
            "checks": suggestions[0].checks if suggestions else (),
            "unavailable": [{"name": name, "reason": why} for name, why in self._outages().items()],
            "rejected": [asdict(it) for it in self.completion.rejected[:MAX_REJECTED]],
        }

    def _label(self, latency_ms: int) -> str:
        completion = self.completion
        if completion.suggestions:
            return ", ".join([f"{latency_ms} ms", *(f"no {name}" for name in self._outages())])
        if completion.is_unsure:
            return "unsure"
        is_all_rejected = completion.rejected and not completion.looks_finished
        return self.silence or ("nothing passed" if is_all_rejected else NOTHING_TO_ADD)

    def _outages(self) -> dict[str, str]:
        return outages(self.completion.suggestions, self.completion.tree)

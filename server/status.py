"""The `treecoder/status` notification, which docs/protocol.md describes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from ..completion import Completion
from ..engine import top_k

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
        completion, tree = self.completion, self.completion.tree
        if completion.suggestions:
            return ", ".join([f"{latency_ms} ms", *(f"no {name}" for name in self._outages())])
        is_all_rejected = completion.rejected and tree and not tree.complete
        return self.silence or ("nothing passed" if is_all_rejected else NOTHING_TO_ADD)

    def _outages(self) -> dict[str, str]:
        """Of the best suggestion, by constraint."""
        tree, shown = self.completion.tree, self.completion.suggestions[:1]
        answers = top_k(tree, len(tree.complete)) if tree and shown else []
        best = (it for it in answers if it.text == shown[0].text.encode())
        return dict(outage.split(": ", 1) for answer in best for outage in answer.outages)

"""The `treecoder/status` notification, which docs/protocol.md describes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from ..completion import Completion
from ..completion.inline import FINISHED_LOGP, UNSURE
from ..completion.results import outages
from ..engine import Answer, top_k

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
        if completion.message.startswith(UNSURE):
            return "unsure"
        is_finished = any(it.logp >= FINISHED_LOGP for it in self._answers())
        is_all_rejected = completion.rejected and not is_finished
        return self.silence or ("nothing passed" if is_all_rejected else NOTHING_TO_ADD)

    def _outages(self) -> dict[str, str]:
        return outages(self.completion.suggestions, self.completion.tree)

    def _answers(self) -> list[Answer]:
        tree = self.completion.tree
        return top_k(tree, len(tree.complete)) if tree else []

"""Constrained decoding as a search of a tree."""

from .aggregation import Answer, by_count, top_k
from .chat import Chat
from .constraint import Cadence, Constraint, Outcome, Verdict
from .ending import End, Ending
from .expansion import Exact, Greedy, Stochastic
from .model import Model, ModelError
from .models import load_model
from .models.table import TableModel
from .search import Search, Strategy
from .strategies import STRATEGIES, Beam, BestFirst, Distinct, Sampling
from .termination import (
    Termination,
    after_complete,
    after_nodes,
    after_seconds,
    after_tokens,
    when_set,
)
from .thinking import AfterThinking, thinking_aloud
from .tree import Node, Status, Tree
from .vocabulary import Vocabulary

__all__ = [
    "STRATEGIES",
    "AfterThinking",
    "Answer",
    "Beam",
    "BestFirst",
    "Cadence",
    "Chat",
    "Constraint",
    "Distinct",
    "End",
    "Ending",
    "Exact",
    "Greedy",
    "Model",
    "ModelError",
    "Node",
    "Outcome",
    "Sampling",
    "Search",
    "Status",
    "Stochastic",
    "Strategy",
    "TableModel",
    "Termination",
    "Tree",
    "Verdict",
    "Vocabulary",
    "after_complete",
    "after_nodes",
    "after_seconds",
    "after_tokens",
    "by_count",
    "load_model",
    "thinking_aloud",
    "top_k",
    "when_set",
]

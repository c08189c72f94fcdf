"""How often the GGUF backend's likeliest token is llama-server's, on the same file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from treecoder.engine import load_model

from ..support.completers import Peer
from ..support.holes import Hole
from ..support.report import Row

PROMPT_TOKENS, STEPS = 200, 10


async def measure(peer: Peer, file: Path, holes: Sequence[Hole], threads: int) -> list[Row]:
    """Each side reads the text above a hole, and then the true text's tokens one at a time.

    Ours computes two rivals beside each token, as it does in a search.
    """
    model, is_same, gaps = load_model(str(file), threads=threads), [], [0.0]
    for hole in holes:
        text = "\n".join(hole.lines[: hole.number + 1])
        tokens = tuple(model.vocabulary.encode(text)[-PROMPT_TOKENS - STEPS :])
        rivals: list[tuple[int, ...]] = []
        for end in range(max(1, len(tokens) - STEPS), len(tokens)):
            row = model.logprobs([tokens[:end], *rivals])[0]
            rivals = [(*tokens[:end], int(it)) for it in np.argpartition(-row, 2)[:2]]
            theirs = await peer.likeliest(tokens[:end])
            is_same.append(theirs == row.argmax())
            gaps.append(float(row.max() - row[theirs]))
    return [
        Row("Places", [len(is_same)]),
        Row("The same top token, %", [100 * sum(is_same) / len(is_same)], 1),
        Row("Most nats between the two tokens", [max(gaps)], 2),
    ]

"""Ordinary code, for calibrating kernels and then for checking them on text they have not seen."""

from ..infilling import fim_format
from ..vocabulary import Vocabulary

CALIBRATION = '''import json

def load(path: str, limit=10) -> list[dict]:
    """Read the newest rows."""
‸    with open(path) as file:
        return json.load(file)["rows"][-limit:]‸

SELECT name, COUNT(*) FROM orders WHERE total > 25 GROUP BY name;

pub fn longest(words: &[String]) -> Option<&String> {
    words.iter().max_by_key(|word| word.len())
}
'''

HELD_OUT = """
class Basket:
    def add(self, item, count=1):
‸        if item.price is None:
            raise ValueError(f"{item.name} has no price")
        self.lines.append((item, count))  # Keep the order for the receipt.‸

UPDATE stock SET amount = amount - 1 WHERE item_id IN (SELECT id FROM sold);

impl Grid {
    fn cell(&self, x: usize, y: usize) -> u8 {
        self.cells[y * self.width + x]
    }
}
"""


def encode_sample(vocabulary: Vocabulary, text: str) -> list[int]:
    """A text as the model reads prompts: if it can, with the part between the ‸ as the middle."""
    prefix, middle, suffix = text.split("‸")
    if fim := fim_format(vocabulary):
        return fim.encode(vocabulary, prefix, suffix, middle)
    return list(vocabulary.encode(prefix + middle + suffix))

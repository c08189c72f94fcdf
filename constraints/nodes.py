"""Read tree-sitter's nodes."""

from collections.abc import Collection, Iterator

from tree_sitter import Node


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def parts_of(node: Node) -> list[Node]:
    """Its children, less punctuation and comments."""
    return [it for it in node.named_children if not it.is_extra]


def descendants(top: Node, skipped: Collection[str] = ()) -> Iterator[Node]:
    """A node and all below it, in the text's order, less the subtrees of the `skipped` types."""
    stack = [top]  # Not by recursion: each term of a sum is one level deeper.
    while stack:
        yield (node := stack.pop())
        stack += [it for it in reversed(node.children) if it.type not in skipped]


def comments_and_attributes(node: Node) -> Iterator[Node]:
    """Those right above a definition, nearest first."""
    above = node.prev_named_sibling
    while above and (above.is_extra or above.type == "attribute_item"):
        yield above
        above = above.prev_named_sibling

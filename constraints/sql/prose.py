"""What tells a sentence from a line of SQL."""

from ..language import Site
from ..prose import NoComments, NoExplanations, Prose
from .dialects import lexicon_for

_WORDS = """
    add all alter and as asc begin between by case cast check collate column commit constraint
    create cross database declare default delete desc distinct drop else end except exec execute
    exists for foreign from full function grant group having if in index inner insert intersect
    into is join key left like limit merge not null offset on or order outer over partition
    primary procedure references replace return revoke right schema select set table then to
    trigger union unique update use using values view when where while with
"""
KEYWORDS = frozenset(_WORDS.split())
# With aliases and each dialect's own keywords, three plain words in a row can still be SQL.
_PROSE = Prose(KEYWORDS, run=4, free_form="")


def no_comments(site: Site) -> NoComments:
    return NoComments(lexicon_for(site), site)


def no_explanations(site: Site) -> NoExplanations:
    return NoExplanations(lexicon_for(site), _PROSE, site)

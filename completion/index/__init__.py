"""The project index: the definitions of a project's files, searchable by name and by words.

project.py is the index and its queries. files.py decides which files are read, words.py cuts text
into words, segment.py stores them, ranking.py scores them, and a `Pacer` keeps the build out of
the way of requests.
"""

from .project import Match, ProjectIndex, index_for
from .words import words_in

__all__ = ["Match", "ProjectIndex", "index_for", "words_in"]

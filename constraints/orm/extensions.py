"""The names that a library may give to a model, by a metaclass or an option of the class."""

import re
from collections.abc import Callable, Collection, Iterable

from .model import Model, metaclasses_of
from .static import Class

_IMPORTED = re.compile(r"(?m)^(?:from|import) +(\w+)")
_FRAMEWORKS = {"sqlalchemy", "sqlmodel", "django"}
_FIELD = r"%s|%\(\w+\)s|\{[^{}\n]{0,80}\}"
_TEMPLATE = re.compile(rf"""["']((?:\w|{_FIELD}){{2,60}}+)["']""")


class ExtensionNames:
    """The words of the extensions' source, and the names that its strings can be formatted into."""

    def __init__(self, sources: Iterable[str]) -> None:
        text = "\n".join(sources)
        self._words = frozenset(re.findall(r"\w+", text))
        self._templates = {*filter(None, map(_pattern_of, _TEMPLATE.findall(text)))}

    def spells(self, name: str) -> bool:
        return name in self._words

    def may_give(self, name: str, members: Collection[str]) -> bool:
        """Whether it is spelled, or is a member in a template, as `body_html` in `"%s_html"`."""
        matches = filter(None, (re.fullmatch(it, name) for it in self._templates))
        return self.spells(name) or any(part in members for it in matches for part in it.groups())


def _pattern_of(template: str) -> str | None:
    """A string that starts or ends with `_` may be joined to a name there."""
    parts = re.split(_FIELD, re.sub(r"^(?=_)|(?<=_)$", "%s", template))
    return r"(\w+)".join(parts) if 1 < len(parts) <= 3 and any(parts) else None


def extension_sources(model: Model, library_texts: Callable[[str], list[str]]) -> list[str] | None:
    """The source of its metaclasses and of the libraries that read its options, if all is found."""
    definition = model.definition
    sources = [it.module.text for it in metaclasses_of(definition) if isinstance(it, Class)]
    if not model.options:
        return sources
    imported = {name for it in definition.classes for name in _IMPORTED.findall(it.module.text)}
    libraries = [*map(library_texts, imported - _FRAMEWORKS)]
    for option in model.options:
        readers = [texts for texts in libraries if any(option in it for it in texts)]
        if not readers:
            return None
        sources += (text for texts in readers for text in texts)
    return sources

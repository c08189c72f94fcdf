"""A Django project's apps: their labels, which are installed, and which model is the user's."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from ..static import Module, Modules, iterate, text_of

SETTINGS = re.compile(r"(?m)^[ \t]*(?:INSTALLED_APPS|AUTH_USER_MODEL)\b")
"""What marks a file of settings."""

ModelKey = tuple[str, str]
"""An app's label, and a model's name in lower case."""

_APP_PARTS = ("apps.py", "models.py", "models", "migrations")


class Apps:
    """What any of the settings files say. A project often has one for each deployment."""

    def __init__(self, modules: Modules, settings: Sequence[Module]) -> None:
        self._modules = modules
        self.label_of = cache(self._label_of)
        users = {text_of(it.frame.scope.own("AUTH_USER_MODEL")) for it in settings} - {None}
        self.user_models = {key_of(it or "", "") for it in users} or {("auth", "user")}
        self.folders: set[Path] = set()
        """Those of the installed apps."""
        self.gaps = [] if settings else ["no settings file names the installed apps"]
        """Why further apps may be installed."""
        for module in settings:
            self._install(module)

    def library_files(self, part: str) -> Iterator[Path]:
        """The files of `models` or `migrations` in the apps that are not the project's own."""
        for folder in sorted(self.folders):
            if not self._modules.is_own(folder):
                yield from folder.glob(f"{part}.py")
                yield from sorted(folder.glob(f"{part}/**/*.py"))

    def _install(self, settings: Module) -> None:
        listed = settings.frame.scope.own("INSTALLED_APPS", [])
        if settings.tree is None or not all(isinstance(it, str) for it in iterate(listed)):
            self.gaps.append(f"{settings.path.name} computes the installed apps")
        # An app may be listed in one branch only, which the list's last value would not show.
        names = {it for it in iterate(listed) if isinstance(it, str)}
        for name in sorted(names | _strings_near_apps(settings)):
            if folder := self._folder_of(name, settings.path):
                self.folders.add(folder)
            elif name in names:
                self.gaps.append(f"the app {name} is not installed")

    def _folder_of(self, name: str, settings: Path) -> Path | None:
        """The folder of an entry of `INSTALLED_APPS`, which names a package or an `AppConfig`."""
        if not all(map(str.isidentifier, name.split("."))):
            return None
        package, _, last = name.rpartition(".")
        if last[0].isupper() and package and (module := self._modules.named(package, settings)):
            configs = (it for it in module.frame.classes if it.name == last)
            name = next(filter(None, (text_of(it.inherited("name")) for it in configs)), package)
        module = self._modules.named(name, settings)
        return module and module.path.parent

    def _label_of(self, folder: Path) -> str:
        """The label of the app that holds a folder."""
        above = (it for it in (folder, *folder.parents) if it.name not in _APP_PARTS)
        app = next((it for it in above if it in self.folders or _is_app(it)), folder)
        modules = filter(None, (self._modules.at(app / it) for it in ("apps.py", "__init__.py")))
        configs = (it for module in modules for it in module.frame.classes if it.inherited("name"))
        return next(filter(None, (text_of(it.inherited("label")) for it in configs)), app.name)


def key_of(reference: str, label: str) -> ModelKey:
    """The key of `shop.Order`, or of `Order` in the app with this label."""
    app, _, name = reference.rpartition(".")
    return app or label, name.lower()


def _is_app(folder: Path) -> bool:
    return any(os.path.exists(folder / it) for it in _APP_PARTS)  # noqa: PTH110 (never raises)


def _strings_near_apps(settings: Module) -> set[str]:
    """The strings of each simple statement that starts with a name such as `LOCAL_APPS`."""
    nodes = ast.walk(settings.tree) if settings.tree else ()
    lines = settings.text.split("\n")
    statements = (it for it in nodes if isinstance(it, ast.Assign | ast.AugAssign | ast.Expr))
    return {
        node.value
        for statement in statements
        if re.match(r"\s*\w*_APPS\b", lines[statement.lineno - 1])
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }

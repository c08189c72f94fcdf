"""Install applications from PyPI as projects, and have each create its own SQLite database.

FOLDER/NAME holds the application's package and a `.venv` with its dependencies. The database is
FOLDER/NAME.sqlite3, outside the project, and FOLDER/NAME.json lists the models as they are at run
time. This runs the applications' own code, with no sandbox.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_DJANGO_SETTINGS = """\
import os
{imports}
SECRET_KEY = "benchmark"
SITE_ID = 1
STATIC_URL = "/static/"
DATABASE = {{"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}}
DATABASES = {{"default": DATABASE}}
INSTALLED_APPS = {apps!r}
{more}
"""
_DJANGO_APPS = "admin auth contenttypes sessions messages staticfiles sites humanize"
_MIGRATE = """
import django, django.core.management as management
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()
management.call_command("migrate", skip_checks=True, run_syncdb=True, verbosity=0)
"""
_LIST_MODELS = """
import json, sys
if "django.apps" in sys.modules:
    from django.apps import apps
    fields = {it: [each.name for each in it._meta.fields] for it in apps.get_models()}
else:
    from sqlalchemy.orm import mapperlib
    mappers = [it for registry in mapperlib._all_registries() for it in registry.mappers]
    fields = {it.class_: it.column_attrs.keys() for it in mappers}
models = [
    {
        "name": model.__name__,
        "classes": [model.__name__, "Abstract" + model.__name__],
        "fields": names,
        "members": dir(model),
    }
    for model, names in fields.items()
    if "alembic" not in model.__module__ and "_py" not in model.__module__
]
with open(os.environ["MODELS"], "w") as listing:
    json.dump(models, listing)
"""


@dataclass(frozen=True)
class Application:
    requirement: str
    package: str
    create: str
    """Python code that makes the database at the path `file`, which is the URL `url`."""
    settings: str = ""
    """For a Django app, the site that installs it."""

    @property
    def name(self) -> str:
        return re.split(r"[\[=]", self.requirement)[0]


def _django(
    requirement: str, package: str, apps: str, imports: str = "", more: str = ""
) -> Application:
    installed = [*(f"django.contrib.{it}" for it in _DJANGO_APPS.split()), *apps.split()]
    settings = _DJANGO_SETTINGS.format(apps=installed, imports=imports, more=more)
    return Application(requirement, package, _MIGRATE, settings)


def _oscar_config(app: str) -> str:
    words = app.split(".")[:: -1 if app.startswith("dashboard") else 1]
    return f"oscar.apps.{app}.apps.{''.join(map(str.title, words))}Config"


_OSCAR_APPS = """
    analytics checkout address shipping catalogue catalogue.reviews communication partner basket
    payment offer order customer search voucher wishlists dashboard dashboard.reports
    dashboard.users dashboard.orders dashboard.catalogue dashboard.offers dashboard.partners
    dashboard.pages dashboard.ranges dashboard.reviews dashboard.vouchers
    dashboard.communications dashboard.shipping
"""
_WAGTAIL_APPS = "admin documents embeds images search users contrib.forms contrib.redirects"
_WIKI_PLUGINS = ("attachments", "notifications", "images", "macros")

APPLICATIONS = {
    "tune": (
        _django(
            "django-helpdesk==2.6.1",
            "helpdesk",
            "rest_framework helpdesk",
            more="HELPDESK_TEAMS_MODE_ENABLED = False",
        ),
        _django(
            "django-oscar==4.2.1",
            "oscar",
            "django.contrib.flatpages oscar.config.Shop haystack treebeard django_tables2 "
            + " ".join(map(_oscar_config, _OSCAR_APPS.split())),
            "from oscar.defaults import *",
            'SEARCH = {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}\n'
            'HAYSTACK_CONNECTIONS = {"default": SEARCH}',
        ),
        Application(
            "jupyterhub==6.1.1",
            "jupyterhub",
            "from jupyterhub import orm; orm.new_session_factory(url)",
        ),
        Application("optuna==5.0.0", "optuna", "import optuna; optuna.storages.RDBStorage(url)"),
    ),
    "report": (
        _django(
            "wagtail==8.0.1",
            "wagtail",
            "taggit modelcluster wagtail "
            + " ".join(f"wagtail.{it}" for it in _WAGTAIL_APPS.split()),
        ),
        _django(
            "wiki==0.13.0",
            "wiki",
            "django_nyt mptt sekizai sorl.thumbnail wiki "
            + " ".join(f"wiki.plugins.{it}" for it in _WIKI_PLUGINS),
        ),
        Application(
            "ihatemoney==7.2.1",
            "ihatemoney",
            "from ihatemoney.run import create_app\n"
            "create_app(type('Settings', (), {'SQLALCHEMY_DATABASE_URI': url, 'SECRET_KEY': 'a'}))",
        ),
        Application(
            "nbgrader==0.9.6", "nbgrader", "from nbgrader.api import Gradebook; Gradebook(url)"
        ),
        Application(
            "zenml[local]==0.98.0",
            "zenml",
            "import sqlmodel, zenml.zen_stores.schemas\n"  # As its store does with an empty file.
            "sqlmodel.SQLModel.metadata.create_all(sqlmodel.create_engine(url))",
        ),
    ),
}
"""The readers were developed on `tune`, and figures come from `report`."""


def install(application: Application, folder: Path) -> tuple[Path, Path]:
    """The application's project and database, which are made if they are missing."""
    project, database = folder / application.name, folder / f"{application.name}.sqlite3"
    python = project / ".venv/bin/python"
    if not (project / application.package).exists():
        _run([sys.executable, "-m", "venv", "--without-pip", str(project / ".venv")], folder)
        pip = [sys.executable, "-m", "pip", "--python", str(python), "install", "--no-compile"]
        _run([*pip, application.requirement], folder)
        shutil.move(next(project.glob(f".venv/lib/*/site-packages/{application.package}")), project)
        (project / "pyproject.toml").write_text(f'[project]\nname = "{application.name}"\n')
    if not database.exists():
        if application.settings:
            (project / "settings.py").write_text(application.settings)
        prelude = 'import os; file = os.environ["DATABASE"]; url = f"sqlite:///{file}"\n'
        partial = database.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        variables = {
            "DATABASE": str(partial),
            "HOME": str(folder),
            "ZENML_ANALYTICS_OPT_IN": "false",
        }
        variables["MODELS"] = str(database.with_suffix(".json"))
        variables |= {"PYTHONPATH": str(project), "PATH": f"{python.parent}:{os.defpath}"}
        _run(
            [str(python), "-B", "-c", prelude + application.create + _LIST_MODELS],
            project,
            variables,
        )
        partial.rename(database)
    return project, database


def _run(command: list[str], folder: Path, variables: dict[str, str] | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, **(variables or {})}
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if ended.returncode:
        raise SystemExit(f"{' '.join(command[:3])} failed in {folder}:\n{ended.stderr[-3000:]}")

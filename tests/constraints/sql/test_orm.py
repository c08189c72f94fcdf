"""The schema that is read from ORM models and Python migrations."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from textwrap import dedent

import pytest

from treecoder.constraints.sql.catalog import catalog_at

SQLALCHEMY = {
    "app/__init__.py": "",
    "app/base.py": """
        import sqlalchemy as sa
        from sqlalchemy.orm import DeclarativeBase, Mapped, declared_attr, mapped_column

        class Base(DeclarativeBase):
            @declared_attr.directive
            def __tablename__(cls):
                return f"shop_{cls.__name__.lower()}"

        class Stamped:
            créé_le: Mapped[str]

            @declared_attr
            def author_id(cls):
                return sa.Column(sa.Integer)

        def key_to(table, name):
            return sa.Column(name + "_id", sa.ForeignKey("%s.id" % table))
        """,
    "app/models.py": """
        from typing import ClassVar
        from sqlalchemy import *
        from sqlalchemy.orm import Mapped, deferred, mapped_column, relationship
        from .base import Base, Stamped, key_to

        class Item(Stamped, Base):
            LIMIT = 60 * 60
            cache: ClassVar[dict] = {}
            id: Mapped[int] = mapped_column(primary_key=True)
            kind: Mapped[str] = mapped_column("itemKind")
            notes = deferred(Column(Text))
            tags: Mapped[list["Tag"]] = relationship(secondary="item_tags")
            __mapper_args__ = {"polymorphic_on": "kind"}

        class Book(Item):
            __tablename__ = None
            isbn: Mapped[str | None]
            __mapper_args__ = {"polymorphic_identity": "book"}

        class Disc(Item):
            id = Column(ForeignKey("shop_item.id"), primary_key=True)
            __mapper_args__ = {"polymorphic_identity": "disc"}

        class Keyed(Base):
            __abstract__ = True
            id = Column(Integer, primary_key=True)

        class Tag(Keyed):
            __tablename__ = "tags"

        Tag.label = Column(String)
        Table("item_tags", Base.metadata, key_to("shop_item", "item"), key_to("tags", "tag"))
        for year in (2023, 2024):
            Table(f"sales_{year}", Base.metadata, *[Column(it, Integer) for it in ("a", "b")])
        """,
}
DJANGO = {
    "settings.py": """
        BASE_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
        INSTALLED_APPS = [*BASE_APPS, "store.apps.StoreConfig"]
        AUTH_USER_MODEL = "shop.Customer"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "../real.db"}}
        """,
    "store/__init__.py": "",
    "store/apps.py": """
        from django.apps import AppConfig

        class StoreConfig(AppConfig):
            name = "store"
            label = "shop"
        """,
    "store/models.py": """
        from django.conf import settings
        from django.contrib.auth.models import AbstractUser
        from django.contrib.contenttypes.fields import GenericForeignKey
        from django.db import models

        class Customer(AbstractUser):
            last_name = None
            friends = models.ManyToManyField("self")

        class Owned(models.Model):
            owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)

            class Meta:
                abstract = True

        class Place(Owned):
            code = models.CharField(max_length=5, primary_key=True, db_column="Códe")
            fans = models.ManyToManyField(Customer, related_name="likes", db_table="likes")
            guests = models.ManyToManyField(Customer, through="Visit", related_name="visits")

        class Café(Place):
            seats = models.IntegerField()

        class Closed(Place):
            class Meta:
                proxy = True

        class Visit(models.Model):
            place = models.ForeignKey("Place", models.CASCADE)
            guest = models.ForeignKey("shop.Customer", models.CASCADE, db_column="who")
            content_type = models.ForeignKey("contenttypes.ContentType", models.CASCADE)
            object_id = models.IntegerField()
            about = GenericForeignKey()

            class Meta:
                db_table = "visits"
                order_with_respect_to = "place"
        """,
}
DJANGO_COMMAND = """
import os, django, django.core.management as management
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()
"""
ALEMBIC_HEAD = "import sqlalchemy as sa\nfrom alembic import op\n"


def write(project, files, folder="", saved=str.encode):
    project.write({folder + name: saved(dedent(text)) for name, text in files.items()})


def as_on_windows(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def columns(project, **where):
    return {it.name.key: set(it.columns) for it in catalog_at(project.site(**where))}


def real_columns(project, code):
    """Run the code in the folder `site`, and read the database that it makes beside that."""
    subprocess.run([sys.executable, "-B", "-c", code], cwd=project.root / "site", check=True)
    found = {}
    with closing(sqlite3.connect(project.root / "real.db")) as database:
        for table, column in database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%'"
        ):
            found.setdefault(table.lower(), set()).add(column.lower())
    (project.root / "real.db").unlink()
    return found


def revision(name, parent, *steps):
    body = "".join(f"    {line}\n" for step in steps for line in step.split("\n"))
    return (
        f"{ALEMBIC_HEAD}revision = {name!r}\ndown_revision = {parent!r}\n"
        f"def upgrade():\n{body}\ndef downgrade():\n    op.drop_table('hives')\n"
    )


def migration(dependencies, *operations, more=""):
    return (
        "from django.db import migrations as m, models\nclass Migration(m.Migration):\n"
        f"    dependencies = {[('yard', it) for it in dependencies]}\n"
        f"    operations = [{', '.join(operations)}]\n    {more}\n"
    )


@pytest.mark.parametrize("saved", [str.encode, as_on_windows])
def test_sqlalchemy_models_give_the_tables_that_sqlalchemy_creates(project, saved):
    write(project, SQLALCHEMY, "site/", saved)
    create = "import app.models as m; m.Base.metadata.create_all(m.create_engine(URL))"
    real = real_columns(project, create.replace("URL", "'sqlite:///../real.db'"))
    assert columns(project) == real
    assert project.judge("SELECT isbn FROM shop_item;") == "passed"
    assert project.judge("SELECT isbn FROM shop_disc;") == "rejected"
    assert project.judge("SELECT 1 FROM shop_book;") == "rejected"
    assert '"itemKind"' in project.tables()["shop_item"]


@pytest.mark.parametrize("saved", [str.encode, as_on_windows])
def test_django_models_give_the_tables_that_django_creates(project, saved):
    pytest.importorskip("django")
    write(project, DJANGO, "site/", saved)
    project.write({"site/store/migrations/__init__.py": ""})
    read = columns(project)
    commands = "[management.call_command(it, verbosity=0) for it in ('makemigrations', 'migrate')]"
    assert read == real_columns(project, DJANGO_COMMAND + commands)
    assert project.judge("SELECT seat_count FROM shop_café;") == "rejected"
    assert project.judge("SELECT 1 FROM auth_user;") == "rejected"
    (project.root / "site/store/models.py").unlink()
    assert columns(project, schema=[str(project.root / "site")]) == read


def test_django_migrations_are_replayed_as_django_does(project):
    pytest.importorskip("django")
    key = "('id', models.AutoField(primary_key=True))"
    text = "models.TextField(null=True)"
    first = (
        f"m.CreateModel('Hive', [{key}, ('site', {text}), ('old', {text})])",
        f"m.CreateModel('Keeper', [{key}, ('hives', models.ManyToManyField('yard.Hive'))])",
    )
    files = {
        "settings.py": DJANGO["settings.py"].split("\n")[-2].strip()
        + "\nINSTALLED_APPS = ['yard']",
        "yard/__init__.py": "",
        "yard/migrations/__init__.py": "",
        "yard/migrations/0001_a.py": migration([], first[0], f"m.CreateModel('Typo', [{key}])"),
        "yard/migrations/0002_b.py": migration(["0001_a"], first[1], "m.DeleteModel('Typo')"),
        "yard/migrations/0001_squashed.py": migration(
            [], *first, more="replaces = [('yard', '0001_a'), ('yard', '0002_b')]"
        ),
        "yard/migrations/z_first.py": migration(
            ["0002_b"], "m.RenameModel('Hive', 'Colony')", "m.RemoveField('colony', 'old')"
        ),
        "yard/migrations/a_second.py": migration(
            ["z_first"],
            "m.RenameField('colony', 'site', 'place')",
            "m.AddField('colony', 'queen', models.ForeignKey('self', models.CASCADE, null=True))",
            "m.AlterModelTable('colony', 'colonies')",
            "m.RunSQL('CREATE TABLE raw (x integer)', 'DROP TABLE raw')",
        ),
    }
    write(project, files, "site/")
    real = real_columns(project, DJANGO_COMMAND + "management.call_command('migrate', verbosity=0)")
    assert columns(project) == real


def test_an_unmanaged_model_leaves_its_table_to_the_sql_that_creates_it(project):
    create = "m.CreateModel('Job', [('id', models.AutoField())], options={options})"
    options = {"db_table": "jobs", "managed": False}
    files = {
        "settings.py": "INSTALLED_APPS = ['yard']",
        "yard/__init__.py": "",
        "yard/migrations/__init__.py": "",
        "yard/migrations/0001_a.py": migration([], create.format(options=options)),
    }
    write(project, files, "site/")
    assert project.judge("SELECT queue FROM jobs;") != "rejected"
    project.write({"schema.sql": "CREATE TABLE jobs (id INT, queue TEXT);"})
    assert project.judge("SELECT queue FROM jobs;") == "passed"
    assert project.judge("SELECT made_up FROM jobs;") == "rejected"


def test_alembic_upgrades_are_replayed_in_the_order_of_their_revisions(project):
    create = "op.create_table('{}', sa.Column('id', sa.Integer), sa.Column('old', sa.Text))"
    project.write(
        {
            "versions/z.py": revision("z", None, *map(create.format, ("hives", "tmp", "bees"))),
            "versions/b.py": revision(
                "b",
                "z",
                "with op.batch_alter_table('hives') as batch:",
                "    batch.alter_column('old', new_column_name='site')",
                "    for name in ['x', 'y']:\n        batch.add_column(sa.Column(name, sa.Text))",
            ),
            "versions/c.py": revision(
                "c",
                "z",
                "names = {'bees': 'queens'}",
                "for a, b in zip(list(names.keys()), names.values()):\n    op.rename_table(a, b)",
            ),
            "versions/a.py": revision(
                "a",
                ("b", "c"),
                "op.drop_table('tmp')\nop.drop_column('hives', 'y')",
                "op.execute(sa.text('ALTER TABLE queens ADD COLUMN born date'))",
                "if op.get_bind().dialect.name == 'mysql':\n    op.drop_column('queens', 'old')",
            ),
        }
    )
    assert columns(project) == {
        "hives": {"id", "site", "x"},
        "queens": {"id", "old", "born"},
        "alembic_version": {"version_num"},
    }
    assert project.judge("SELECT 1 FROM tmp;") == "rejected"
    assert project.judge("SELECT old FROM hives;") == "rejected"
    assert catalog_at(project.site(file="versions/b.py")).is_partial


def test_a_history_that_starts_late_adds_columns_and_rejects_no_table(project):
    add = "op.add_column('books', sa.Column('shelf_mark', sa.Text()))"
    project.write({"versions/a.py": revision("a", None, add)})
    assert project.judge("SELECT pages FROM books, authors;") != "rejected"
    project.write({"init.sql": "CREATE TABLE books (pages integer);"})
    assert project.judge("SELECT shelf_mark, pages FROM books;") == "passed"
    assert project.judge("SELECT shelf FROM books;") == "rejected"


def test_flask_sqlalchemy_and_sqlmodel_name_their_own_tables(project):
    files = {
        "db.py": "from flask_sqlalchemy import SQLAlchemy\ndb = SQLAlchemy()",
        "flask_models.py": """
            from db import db

            class HTTPLogLine(db.Model):
                id = db.Column(db.Integer, primary_key=True)

            class Slow(HTTPLogLine):
                seconds = db.Column(db.Float)

            follows = db.Table("follows", db.Column("a", db.Integer), db.Column("b", db.Integer))
            """,
        "heroes.py": """
            from sqlmodel import Column, Field, Relationship, SQLModel

            class HeroBase(SQLModel):
                name: str
                meta: dict = Field(sa_column=Column("metadata"))

            class SuperHero(HeroBase, table=True):
                id: int | None = Field(default=None, primary_key=True)
                team: "Team" = Relationship(back_populates="heroes")
            """,
    }
    write(project, files)
    assert columns(project) == {
        "http_log_line": {"id", "seconds"},
        "follows": {"a", "b"},
        "superhero": {"id", "name", "metadata"},
    }


MODEL = """
import os, sqlalchemy as sa, missing_library
from sqlalchemy.orm import declarative_base
Base = declarative_base()
class Hive({bases}Base):
    __tablename__ = "hives"
    id = sa.Column(sa.Integer, primary_key=True)
    {inside}
{below}
"""


@pytest.mark.parametrize(
    ("change", "has_more_columns", "has_more_tables"),
    [
        ({}, False, False),
        ({"bases": "missing_library.Stamped, "}, True, False),
        ({"inside": "price = missing_library.money()"}, True, False),
        ({"inside": "__table_args__ = {'autoload_with': Base}"}, True, False),
        ({"below": "class B(Base):\n    __tablename__ = os.environ['NAME']"}, False, True),
        ({"below": "def f(n):\n    sa.Table(n, Base.metadata, sa.Column('a'))"}, False, True),
        ({"below": "Base.metadata.reflect(os.engine)"}, False, True),
    ],
)
def test_what_cannot_be_read_is_never_rejected(project, change, has_more_columns, has_more_tables):
    project.write({"models.py": MODEL.format(**{"bases": "", "inside": "", "below": ""} | change)})
    assert (project.judge("SELECT other FROM hives;") != "rejected") == has_more_columns
    assert (project.judge("SELECT 1 FROM others;") != "rejected") == has_more_tables
    assert bool(catalog_at(project.site()).notes) == has_more_tables


def test_a_base_that_a_condition_picks_gives_the_columns_of_each_version(project):
    text = """
        if os.name == "nt":
            class Extra: drive = sa.Column()
        else:
            class Extra: mount = sa.Column()
        class Disk(Extra, Base):
            __tablename__ = "disks"
        """
    project.write({"models.py": MODEL.format(bases="", inside="", below=dedent(text))})
    assert columns(project)["disks"] == {"drive", "mount"}


def test_a_django_app_without_its_site_rejects_no_table(project):
    write(project, {name: it for name, it in DJANGO.items() if name != "settings.py"})
    assert project.judge("SELECT 1 FROM django_session;") != "rejected"
    assert "no settings file" in catalog_at(project.site()).notes[0]


def test_a_change_to_a_mixin_is_seen_and_an_excluded_one_is_not_read(project):
    write(project, SQLALCHEMY)
    assert "author_id" in columns(project)["shop_item"]
    edited = dedent(SQLALCHEMY["app/base.py"]).replace("author_id", "editor_id")
    assert "editor_id" in columns(project, buffers={"app/base.py": edited})["shop_item"]
    assert "author_id" not in str(project.tables(excluded=["app/base.py"]))


def test_no_code_is_run_and_endless_code_is_given_up(project):
    endless = """
        open("was-run", "w")
        def again(n): return again(n) + again(n)
        class A(A): pass
        text = "a" * 10**10
        sa.Table(again(1), Base.metadata, sa.Column("a"))
        """
    project.write({"models.py": MODEL.format(bases="", inside="", below=dedent(endless))})
    assert columns(project) == {"hives": {"id"}}
    assert not list(project.root.rglob("was-run"))


def test_a_long_history_is_read_whole(project):
    first = {"versions/0.py": revision("0", None, "op.create_table('hives', sa.Column('id'))")}
    add = "op.add_column('hives', sa.Column('c{}'))"
    later = {f"versions/{n}.py": revision(str(n), str(n - 1), add.format(n)) for n in range(1, 500)}
    project.write(first | later)
    assert len(columns(project)["hives"]) == 500

"""`types` on the members of ORM models, with the real Django and SQLAlchemy."""

import subprocess
import sys
import venv
from textwrap import dedent

import pytest

from tests.constraints.python.test_types import judge, types_at, write
from treecoder.engine import Outcome

pytest.importorskip("django")

FILES = {
    "pyproject.toml": "",
    "settings.py": 'INSTALLED_APPS = ["shop"]',
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models

        Versioned = eval("type('Versioned', (), {})")

        class Dated(models.Model):
            day = models.DateField()

            class Meta:
                abstract = True

        class Shop(models.Model):
            city = models.TextField()
            size = models.IntegerField(choices=[(1, "small")])

        class Order(Dated):
            shop = models.ForeignKey(Shop, models.CASCADE)
            gift_of = models.OneToOneField(Shop, models.CASCADE, related_name="%(class)s_gift")
            note = models.TextField()

        class Draft(Versioned, models.Model):
            text = models.TextField()
        """,
    "shop/tree.py": """
        from django.db import models

        class TreeBase(type(models.Model)):
            def _prepare(cls):
                cls.add_to_class("dep" + "th", models.IntegerField())  # The depth.
                cls.add_to_class("%s_cache" % cls.key, None)
                super()._prepare()

        class Aisle(models.Model, metaclass=TreeBase):
            sign = models.TextField()
        """,
    "shop/reports.py": """
        from django.db.models import Count
        from .models import Shop

        def busiest(shop):
            shop.rank = 1
            return Shop.objects.annotate(Count("order"), sales=Count("order"))
        """,
    "ledger.py": """
        from sqlmodel import Field, SQLModel

        class Entry(SQLModel, table=True):
            amount: int = Field(alias="sum", primary_key=True)
        """,
    "tests/conftest.py": "def mock(it): it.mocked = True",
    "loading.py": "def load(pallet): return pallet.weight, pallet.boxes",
    "yard.py": """
        from sqlalchemy import Column, ForeignKey, Integer, select
        from sqlalchemy.ext.hybrid import hybrid_property
        from sqlalchemy.orm import *

        class Base(DeclarativeBase): ...

        class Crate(Base):
            __tablename__ = "crates"
            id: Mapped[int] = mapped_column(primary_key=True)
            tallest: Mapped[int]

            @hybrid_property
            def volume(self): return 1

        class Store:
            def pick(self) -> Crate: ...

        Crate.load = column_property(select(1).label("tare"))
        Old = declarative_base()

        class Pallet(Old):
            __tablename__ = "pallets"
            id = Column(Integer, primary_key=True)
            weight = Column(Integer)

        class Box(Old):
            __tablename__ = "boxes"
            id = Column(Integer, primary_key=True)
            pallet_id = Column(ForeignKey("pallets.id"))
            pallet = relationship("Pallet", backref="boxes")
        """,
}
RETURNS = """\
from django.db import models

class Refund(models.Model):
    order = models.ForeignKey("Order", models.CASCADE)
"""
HEAD = """\
from django.shortcuts import get_object_or_404
from sqlalchemy import select
from shop.models import Draft, Order, Shop
from yard import Box, Crate, Pallet, Store

def view(order: Order, crate: Crate, store: Store, session, shop):
    """


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    write(root := tmp_path_factory.mktemp("módels"), FILES)
    return root


def standing(types, text):
    verdict, _ = judge(types, text)
    return (
        "rejected" if verdict.outcome is Outcome.REJECTED else "doubted" if verdict.logw else "ok"
    )


@pytest.fixture
def check(project):
    def check(body, *, ok=(), doubted=(), rejected=(), head=HEAD, **options):
        types = types_at(project, head + body.replace("\n", "\n    ") + "\n", **options)
        for expected, texts in {"ok": ok, "doubted": doubted, "rejected": rejected}.items():
            assert {it: standing(types, it) for it in texts} == dict.fromkeys(texts, expected)

    return check


def test_a_django_model_has_its_fields_accessors_and_the_frameworks_members(check):
    real = ["note", "day", "id", "pk", "shop_id", "get_next_by_day()", "save()", "_meta"]
    check("print(order.‸)", ok=real, rejected=["total", "shop_name", "sho", "get_note_display()"])
    real = ["city", "order_set", "order_gift.note", "get_size_display()"]
    check("print(order.shop.‸)", ok=real, rejected=["orders", "note", "order_gift.city"])


def test_every_member_of_the_real_classes_is_known(project, check):
    code = (
        "import django, django.conf as c; c.settings.configure(INSTALLED_APPS=['shop'])\n"
        "django.setup(); import shop.models as s, yard; yard.configure_mappers()\n"
        "for it in s.Order, s.Shop, yard.Pallet, yard.Crate:\n"
        "    print(it.__name__, *(name for name in dir(it) if name[0] != '_'))"
    )
    listing = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=project, text=True)
    for model, *names in map(str.split, listing.splitlines()):
        check("print(‸)", ok=[", ".join(f"{model}.{it}" for it in names)])


@pytest.mark.parametrize(
    "binding",
    [
        "it = Shop.objects.filter(city='').first()",
        "it = get_object_or_404(Shop, pk=1)",
        "it, _ = Shop.objects.get_or_create(city='')",
        "rows = Shop.objects.all()\nrows = rows.order_by('city')\nit = rows[0]",
        "for each in order.shop.order_set.all():\n    it = each.shop",
        "it = session.query(Box).one().pallet",
        "it = session.execute(select(Pallet).where(True)).scalar_one()",
        "it = session.get(Pallet, 1)",
        "it = session.first_or_404(select(Pallet))",
        "it = order.shop if session else order.gift_of",
        "it = session.get_model('shop', 'Shop').objects.get()",
    ],
)
def test_a_row_of_a_query_is_known_to_be_its_model(check, binding):
    check(binding + "\nprint(it.‸)", ok=["id"], rejected=["height"])


def test_a_variable_that_may_be_something_else_is_not_held_to_the_model(check):
    check("it = Box()\nif shop:\n    it = shop.other()\nprint(it.‸)", ok=["height"])
    check("it = session.query(Box, Pallet).first()\nprint(it.‸)", ok=["height"])
    check("it = Shop.objects.values().first()\nprint(it.‸)", ok=["items()"])
    check(
        "for it in session.query(Box):\n    print(‸)",
        ok=["[it.height for it in shop]"],
        rejected=["[it.height]"],
    )


def test_what_code_adds_is_not_rejected(check):
    check("print(order.shop.‸)", ok=["rank", "sales", "order__count"])
    check("order.‸", ok=["urgent = True"], rejected=["cancel()"])
    check("order.urgent = True\nprint(order.‸)", ok=["urgent"])
    check("print(Draft().‸)", ok=["version"])
    check("print(crate.‸)", ok=["volume"])
    check("print(Pallet().‸)", ok=["boxes"])


def test_what_tests_add_counts_in_tests_alone(check):
    check("print(order.‸)", ok=["mocked"], file="tests/test_orders.py")
    check("print(order.‸)", rejected=["mocked"])


def test_keywords_of_queries_and_constructors_are_fields(check):
    real = ["city__iexact=''", "order__note=''", "sales__gt=1", "pk=1"]
    check("Shop.objects.filter(‸)", ok=real, rejected=["town=''", "note__exact=''"])
    check("print(Box(‸))", ok=["pallet_id=1"], rejected=["weight=1"])
    check("session.query(Box).join(Pallet).filter_by(‸)", ok=["weight=1"])


def test_a_variable_that_is_named_and_used_as_a_model_is_held_to_it(check):
    check(
        "print(shop.city, shop.size)\nprint(shop.‸)",
        ok=["order_set"],
        doubted=["busiest"],  # The project has the word.
        rejected=["town", "note"],
    )
    check("print(shop.city, shop.size, shop.wrapped)\nprint(shop.‸)", ok=["town"])
    check("print(shop.‸)", ok=["town"])


def test_a_variable_that_is_only_named_after_a_model_ranks_a_line_lower(check):
    body = "pallet = shop.find_pallet()\nprint(pallet.‸)"
    check(body, ok=["weight"], doubted=["height"], rejected=["weight_kg"])


@pytest.mark.parametrize("binding", ["pallet = shop.FILES[0]", "_, pallet, _ = shop.lift()"])
def test_a_namesake_from_an_unrelated_source_may_be_anything(check, binding):
    check(binding + "\nprint(pallet.‸)", ok=["weight", "chunks()"], rejected=["weight_kg"])


def test_a_guess_yields_to_the_checker_and_to_another_model(check):
    check("pallet = str('pallet')\nprint(pallet.‸)", ok=["upper()"])
    check("pallet = Box()\nif shop:\n    pallet = shop.lift()\nprint(pallet.‸)", ok=["weight_kg"])


def test_variables_that_are_bound_to_each_other_are_still_followed(check):
    check("a = Box()\nb = Box()\nb = shop(a)\na = shop(b)\nprint(‸)", rejected=["a.x, order.total"])


def test_what_is_added_to_one_class_is_no_member_of_another(check):
    check("print(‸)", ok=["Crate.load"], rejected=["Pallet.load", "Pallet().load"])


def test_a_constructor_takes_a_fields_alias(check):
    head = "from ledger import Entry\n" + HEAD
    check("print(Entry(‸))", ok=["sum=1"], rejected=["total=1"], head=head)


def test_a_library_that_reads_an_option_of_a_model_may_give_it_members(tmp_path):
    models = "import audit\n" + dedent(FILES["yard.py"]) + "    __audited__ = {}\n"
    snippet = "from yard import Box\nprint(Box().‸)"
    for name, has_library in {"with": True, "without": False}.items():
        write(root := tmp_path / name, {"pyproject.toml": "", "yard.py": models})
        venv.create(root / ".venv", symlinks=True)
        library = {"audit/__init__.py": "def hook(cls): cls.__audited__, add(cls, 'versions')"}
        write(next(root.glob(".venv/lib/*/site-packages")), library if has_library else {})
        types = types_at(root, snippet, file="main.py")
        expected = ["ok", "rejected"] if has_library else ["doubted", "doubted"]
        assert [standing(types, it) for it in ("versions", "height")] == expected


def test_a_statement_in_an_unfinished_try_is_checked(check):
    check("try:\n    print(\n        ‸\n    )", ok=["order.note,"], rejected=["order.sho,"])


def test_a_name_that_only_another_model_or_a_metaclass_accounts_for_ranks_a_line_lower(check):
    check("shop.note = ''\nprint(order.shop.‸)", ok=["note"])
    check("shop.city = ''\nprint(order.‸)", rejected=["city"])
    check("session.city = ''\nprint(order.‸)", doubted=["city"])
    check(
        "print(Aisle().‸)",
        ok=["depth"],
        doubted=["sign_cache"],
        rejected=["height"],
        head="from shop.tree import *\n" + HEAD,
    )


def test_a_wrong_name_is_rejected_early_and_the_real_ones_are_proposed(project):
    types = types_at(project, HEAD + "try:\n        print(order.‸\n")
    assert judge(types, "shop_name)")[1] == "shop_n"
    assert {*types.proposals(b"sho")} == {b"p", b"p_id"}


@pytest.mark.parametrize("checker", ["ty", "pyrefly", "pyright"])
def test_a_model_that_only_the_checker_recognises_is_checked(check, checker):
    head = "from yard import Store\ndef view(store: Store):\n    it = store.pick()\n    "
    check("print(it.‸)", ok=["tallest"], rejected=["height"], checker=checker, head=head)


def test_a_body_in_deep_mode_is_checked(check):
    body = "rows = Order.objects.all()\n    return [it.{} for it in rows]"
    check("‸", ok=[body.format("shop_id")], rejected=[body.format("total")], stub="pass")


def test_self_in_an_abstract_model_has_the_members_of_its_descendants(project, check):
    head, tail = (project / "shop/models.py").read_text().split("    class Meta:")
    snippet = f"{head}    def label(self):\n        return self.‸\n\n    class Meta:{tail}"
    types = types_at(project, snippet, file="shop/models.py")
    assert [standing(types, it) for it in ("note", "label()", "city")] == ["ok", "ok", "rejected"]


@pytest.mark.parametrize(
    "damage", ["    total = models.Inte", "    total = models.IntegerField(", "class ", "\0"]
)
def test_a_half_typed_file_of_models_rejects_no_real_member(tmp_path, damage):
    write(tmp_path, FILES | {"shop/returns.py": RETURNS + damage})
    types = types_at(tmp_path, HEAD + "print(order.‸)")
    assert [standing(types, it) for it in ("note", "refund_set")] == ["ok", "ok"]


def test_a_new_field_is_known_before_and_after_it_is_saved(tmp_path):
    write(tmp_path, FILES)
    models, snippet = tmp_path / "shop/models.py", HEAD + "print(order.‸)"
    edited = models.read_text().replace("    note =", "    coût = models.TextField()\n    note =")
    assert standing(types_at(tmp_path, snippet), "coût") == "rejected"
    assert standing(types_at(tmp_path, snippet, buffers={models: edited}), "coût") == "ok"
    models.write_bytes(edited.replace("\n", "\r\n").encode("utf-8-sig"))
    assert [standing(types_at(tmp_path, snippet), it) for it in ("coût", "cost")] == [
        "ok",
        "rejected",
    ]

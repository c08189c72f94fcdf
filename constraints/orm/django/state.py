"""A Django model as far as the database cares, and the tables that Django makes for it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..model import TableDefinition
from ..static import Call, Class, External, Value, ancestry, is_a, is_opaque, kinds, text_of
from .apps import Apps, ModelKey, key_of

TO_ONE = ("ForeignKey", "OneToOneField")
GET_MODEL = ("get_model", "get_registered_model")

_WITHOUT_COLUMN = (
    *("ManyToManyField", "GenericForeignKey", "GenericRelation", "ForeignObject"),
    *("RelatedField", "CompositePrimaryKey"),
)
_SQL_TYPES = {
    "integer": r"Auto|Integer",
    "text": r"Char|Text|Slug|Email|URL|File|Image|IPAddress",
    "timestamp": r"^DateTime",
    "date": r"^DateField",
    "time": r"^Time",
    "boolean": r"Boolean",
    "numeric": r"Decimal",
    "float": r"Float",
    "json": r"JSON",
    "uuid": r"UUID",
}


@dataclass(frozen=True)
class Field:
    call: Call
    target: ModelKey | None = None
    """The model that it relates to, if that is known."""

    @property
    def is_to_one(self) -> bool:
        return is_a(self.call, *TO_ONE)

    @property
    def is_many_to_many(self) -> bool:
        return is_a(self.call, "ManyToManyField")

    @property
    def is_extended(self) -> bool:
        """Whether its class may add more to a model than the field itself."""
        custom = (it for it in ancestry(self.call.callee) if isinstance(it, Class))
        hooks = (it for it in custom if "django" not in it.module.path.parts[-5:-1])
        return is_opaque(self.call) or any(it.own("contribute_to_class") for it in hooks)


@dataclass
class ModelState:
    label: str
    name: str
    files: list[Path]
    fields: dict[str, Field] = field(default_factory=dict)
    options: dict[str, Value] = field(default_factory=dict)
    """Those of its `Meta`."""
    is_open: bool = False

    @property
    def key(self) -> ModelKey:
        return self.label, self.name.lower()

    @property
    def table_name(self) -> str | None:
        return text_of(self.options.get("db_table") or "_".join(self.key))


def is_field(value: Value) -> bool:
    if not isinstance(value, Call):
        return False
    roots = (it for it in ancestry(value.callee) if isinstance(it, External))
    names = (it.name for it in roots if not it.is_known or it.path.startswith("django.db"))
    is_named_so = any(re.search(r"(?:Field|Key|ForeignObject)$", it) for it in names)
    return is_named_so or is_a(value, "GenericForeignKey", "GenericRelation")


def field_of(call: Call, owner: ModelState, apps: Apps) -> Field:
    if not is_a(call, *TO_ONE, "ManyToManyField"):
        return Field(call)
    target = call.get(0, "to")
    return Field(call, owner.key if target == "self" else model_key(target, owner.label, apps))


def model_key(reference: Value, label: str, apps: Apps) -> ModelKey | None:
    """The model that a relation names, in the app with this label."""
    match reference:
        case str():
            return key_of(reference, label)
        case Class():
            return label_of(reference, apps), reference.name.lower()
        case Call(_, [str(app), str(name)]) if is_a(reference, *GET_MODEL):
            return app, name.lower()
        case Call(External("builtins.getattr"), [_, "AUTH_USER_MODEL", *_]):
            return min(apps.user_models)
    is_user = is_a(reference, "get_user_model") or "AUTH_USER_MODEL" in kinds(reference)
    return min(apps.user_models) if is_user else None


def label_of(model: Class, apps: Apps) -> str:
    return text_of(option(model, "app_label")) or apps.label_of(model.module.path.parent)


def is_abstract(model: Class) -> bool:
    return isinstance(meta := model.own("Meta"), Class) and meta.own("abstract") is True


def option(model: Class, name: str) -> Value:
    """An option of the model's `Meta`, which it may inherit from an abstract base."""
    metas = (it.own("Meta") for it in model.classes if it is model or is_abstract(it))
    return meta.inherited(name) if isinstance(meta := next(filter(None, metas), 0), Class) else None


def tables_of(states: Mapping[ModelKey, ModelState], apps: Apps) -> Iterator[TableDefinition | str]:
    """The tables of these models and their many-to-many fields, or why one cannot be named."""
    for state in states.values():
        is_swapped = state.options.get("swappable") == "AUTH_USER_MODEL"
        if state.options.get("proxy") is True or (is_swapped and state.key not in apps.user_models):
            continue
        if not (name := state.table_name):
            yield f"the table of {state.name} has a computed name"
            continue
        yield _table(state, name)
        for attribute, it in state.fields.items():
            if it.is_many_to_many and not it.call.keywords.get("through"):
                link = text_of(it.call.keywords.get("db_table") or f"{name}_{attribute}")
                yield _link_table(state, it, link) if link else f"{attribute} has a computed table"


def _table(state: ModelState, name: str) -> TableDefinition:
    table = _named(name, state)
    # A model that Django does not manage may list only some of its table's columns.
    table.is_open = state.is_open or state.options.get("managed") is False
    for attribute, it in state.fields.items():
        if it.is_to_one or not is_a(it.call, *_WITHOUT_COLUMN):
            column = it.call.keywords.get("db_column") or attribute + "_id" * it.is_to_one
            table.columns |= {column: _sql_type(it)} if isinstance(column, str) else {}
            table.is_open |= not isinstance(column, str) or "**" in it.call.keywords
    if state.options.get("order_with_respect_to"):
        table.columns["_order"] = "integer"
    return table


def _link_table(state: ModelState, relation: Field, name: str) -> TableDefinition:
    table, own = _named(name, state), state.key[1]
    other = relation.target and relation.target[1]
    ends = (f"from_{own}", f"to_{own}") if own == other else (own, other)
    table.columns = {"id": "integer"} | {f"{it}_id": "" for it in ends if it}
    table.is_open = other is None or relation.is_extended
    return table


def _named(name: str, state: ModelState) -> TableDefinition:
    """An empty table. PostgreSQL's users write another schema's as `"archive"."orders"`."""
    schema, _, name = name.strip('"').rpartition('"."')
    return TableDefinition(name, schema=schema or None, files=state.files)


def _sql_type(it: Field) -> str:
    roots = [root.name for root in ancestry(it.call.callee) if isinstance(root, External)]
    found = (sql for sql, names in _SQL_TYPES.items() for root in roots if re.search(names, root))
    return next(found, "")

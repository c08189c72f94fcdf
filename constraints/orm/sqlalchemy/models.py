"""Read SQLAlchemy's declarative classes and Core tables: their columns, relations and backrefs."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pydantic

from ..history import is_migration
from ..model import (
    Findings,
    Model,
    Openness,
    Relation,
    TableDefinition,
    has_unread_base,
    plain_model,
    source_of,
)
from ..static import (
    Call,
    Class,
    External,
    Generic,
    Member,
    Module,
    Modules,
    Value,
    is_a,
    is_opaque,
    items_of,
    kinds,
    text_of,
)
from .declarations import Attribute, Declaration
from .tables import add_column, add_items, is_column, is_table, schema_of, sql_type, table_of

FRAMEWORK = re.compile(r"sqlalchemy|sqlmodel|\bdb\.(?:Model|Table)\b|__tablename__")
_MARKS = re.compile(
    r"\b(?:Column|mapped_column|relationship)\(|\bMapped\[|__(?:tablename|table|mapper_args)__\s*[=:(]"
    r"|\btable\s*=\s*True|\bSQLModel\b|\bautoload_with\b|\bautomap_base\("
)
_MARK_PARTS = ("olumn(", "relationship(", "Mapped[", "__table", "__mapper_args", "SQLModel")
_MARK_PARTS += ("table=", "table =", "autoload_with", "automap_base")
"""Each mark has one of these, and they are far quicker to search for."""

_MEMBERS = {"metadata", "registry", "awaitable_attrs", "query", "query_class", "mro"}
_SQLMODEL_MEMBERS = {*dir(pydantic.BaseModel), "sqlmodel_update"}
_ALIAS = re.compile(r"""alias["']?\s*[=:]\s*["'](\w+)""")
_RELATIONSHIPS = ("relationship", "Relationship", "relation", "dynamic_loader")
_SCALAR_WRAPPERS = {"Mapped", "Optional", "Union", "Annotated"}
_MAKES_TABLES = re.compile(r"\b(automap_base|make_versioned|DeferredReflection|reflect)\b[(,)]")


def is_marked(path: Path, text: str) -> bool:
    """Whether a file may have models or tables. Those of a migration are of the past."""
    return (
        any(it in text for it in _MARK_PARTS)
        and bool(_MARKS.search(text))
        and not is_migration(text)
    )


def read_models(modules: Modules, candidates: Sequence[Module]) -> Findings:
    """Read the models and tables of these modules, and the models that they derive from."""
    defined = (Declaration(it) for module in candidates for it in module.frame.classes)
    lineage = (
        it for each in defined if each.is_declarative for it in each.definition.classes[::-1]
    )
    declarations = [it for it in map(Declaration, dict.fromkeys(lineage)) if it.is_declarative]
    found, tables = Findings(), dict[Class, TableDefinition]()
    for it in (it for it in declarations if it.is_mapped):
        if table := _table(it, tables.get(it.parent.definition) if it.parent else None):
            tables[it.definition] = table
        elif it.table_name is not None or it.directive("__table__"):
            found.gaps.append(f"the table of {it.definition.name} has a computed name")
    found.tables += dict.fromkeys(tables.values())
    for module in candidates:
        _read_module(module, tables, found)
    models = {it: _model(it) for it in declarations}
    found.models += models.values()
    _relate(models, tables, found)
    return found


def _table(declaration: Declaration, shared: TableDefinition | None) -> TableDefinition | None:
    """The table of a mapped class. That is its parent's, `shared`, if it has none of its own."""
    definition, name = declaration.definition, declaration.table_name
    if whole := declaration.directive("__table__"):
        return table_of(whole, definition.module.path) if is_table(whole) else None
    table = TableDefinition(name) if isinstance(name, str) else shared if name is None else None
    if table is None:
        return None
    table.files += (it.module.path for it in declaration.classes)
    table.is_open |= has_unread_base(definition, declaration.roots)
    for name, attribute in declaration.attributes.items():
        if not name.startswith("__"):
            _add_attribute(table, name, attribute, is_sqlmodel=declaration.is_sqlmodel)
    arguments = items_of(declaration.directive("__table_args__"))
    options = next((it for it in arguments if isinstance(it, dict)), {})
    add_items(table, filter(is_column, arguments))
    table.is_open |= "autoload_with" in options
    table.schema = table.schema or text_of(options.get("schema")) or _default_schema(declaration)
    return table


def _default_schema(declaration: Declaration) -> str | None:
    makers = (it.owner if isinstance(it, Member) else it for it in declaration.roots)
    given = [it.keywords.get("metadata") for it in makers if isinstance(it, Call)]
    return next(
        filter(None, map(schema_of, [declaration.definition.inherited("metadata"), *given])), None
    )


def _add_attribute(
    table: TableDefinition, name: str, attribute: Attribute, *, is_sqlmodel: bool
) -> None:
    value, annotation = attribute.value, attribute.annotation
    wrapper = kinds(annotation.origin if isinstance(annotation, Generic) else annotation)
    if is_a(value, "Field") and is_column(value.keywords.get("sa_column")):
        value = value.keywords["sa_column"]
    if is_a(value, "deferred", "column_property") and is_column(value.get(0, "column")):
        value = value.get(0, "column")
    if is_column(value):
        add_column(table, value, name, annotation)
    elif is_a(value, "composite"):
        add_items(table, filter(is_column, value.arguments))
        table.is_open |= len(value.arguments) <= 1
    elif is_a(value, *_RELATIONSHIPS) or "ClassVar" in wrapper:
        pass
    elif is_sqlmodel and annotation is not None and not name.startswith(("_", "model_config")):
        options = value.keywords.get("sa_column_kwargs") if isinstance(value, Call) else None
        named = text_of(options.get("name")) if isinstance(options, dict) else None
        table.columns[named or name] = sql_type([annotation])
    elif "Mapped" in wrapper and value is None:
        table.columns[name] = sql_type([annotation])
    else:
        table.is_open |= is_opaque(value) and not name.isupper()


def _read_module(module: Module, tables: dict[Class, TableDefinition], found: Findings) -> None:
    """Read a module's Core tables and the columns that it adds to models, and note its gaps."""
    if module.tree is None:
        found.gaps.append(f"{module.path.name} does not parse")
        return
    if maker := _MAKES_TABLES.search(module.text):
        found.gaps.append(f"{module.path.name} uses {maker[1]}")
    if not re.search(r"Table\(|olumn\(", module.text):
        return
    frames = [module.frame, *(it.frame for it in module.frame.classes)]
    for call in (call for frame in frames for call, _ in frame.calls()):
        match call:
            case Call(External("builtins.setattr"), [Class() as owner, str(name), value]):
                if owner in tables and is_column(value):
                    add_column(tables[owner], value, name)
        for it in filter(is_table, [call, *call.keywords.values()]):
            if table := table_of(it, module.path):
                found.tables.append(table)
            else:
                found.gaps.append(f"{module.path.name} computes a table's name")
    if not set(_tables_in_functions(module)) <= {it.name for it in found.tables}:
        found.gaps.append(f"{module.path.name} declares a table inside a function")


def _tables_in_functions(module: Module) -> Iterator[str | None]:
    """The name of each table that a function declares, or None for one that is not a literal."""
    nodes = ast.walk(module.tree) if module.tree else ()
    for function in (it for it in nodes if isinstance(it, ast.FunctionDef)):
        for node in ast.walk(function):
            match node:
                case ast.Assign([ast.Name("__tablename__")], name) | ast.Call(
                    ast.Name("Table") | ast.Attribute(_, "Table"), [name, _, _, *_]
                ):
                    yield text_of(getattr(name, "value", None))


def _model(declaration: Declaration) -> Model:
    definition = declaration.definition
    is_abstract = not (declaration.is_mapped or declaration.is_sqlmodel)
    model = plain_model(definition, declaration.roots, is_abstract=is_abstract)
    model.members |= _MEMBERS
    model.managers, model.has_own_manager = {"query"}, bool(definition.inherited("query_class"))
    model.options = {it for it in model.members if _is_for_extension(it, definition.inherited(it))}
    if model.options:
        model.openness = max(model.openness, Openness.GENERATED)
    if declaration.is_sqlmodel:
        model.members |= _SQLMODEL_MEMBERS
        model.lookups |= {
            name for it in definition.classes for name in _ALIAS.findall(source_of(it))
        }
        if any(re.search(r"\bextra\b.{0,12}allow", source_of(it)) for it in definition.classes):
            model.openness = Openness.OPEN
    if whole := definition.inherited("__table__"):
        table = table_of(whole, definition.module.path) if is_table(whole) else None
        model.members |= {*table.columns} if table else set()
        model.openness = model.openness if table and not table.is_open else Openness.OPEN
    text = "".join(map(source_of, definition.classes))
    if re.search(
        r"\bautoload\w*[\"']?\s*[:=]|\bcomposite\(|\bcolumn_prefix\b|\bkey\s*=\s*[\"']", text
    ):
        model.openness = Openness.OPEN
    return model


def _is_for_extension(name: str, value: Value) -> bool:
    """Whether it is an option such as `__versioned__ = {}`, for a library that extends models."""
    is_special = name.startswith("__") and name.endswith("__") and not name.endswith("_args__")
    return is_special and isinstance(value, dict)


def _relate(
    models: dict[Declaration, Model], tables: dict[Class, TableDefinition], found: Findings
) -> None:
    """Give each model its relations, and their targets the backrefs."""
    named: dict[str, list[Declaration]] = {}
    for it in (it for it in models if it.is_mapped):
        named.setdefault(it.definition.name, []).append(it)
    for declaration, model in ((k, v) for k, v in models.items() if k.is_mapped):
        for name, it in declaration.attributes.items():
            if not is_a(it.value, *_RELATIONSHIPS):
                continue
            reference, is_scalar = _target(it)
            candidates = named.get(reference, [])
            backref = it.value.keywords.get("backref")
            backref = backref.get(0, "name") if is_a(backref, "backref") else backref
            if len(candidates) != 1:
                found.loose_members |= {backref} if isinstance(backref, str) else set()
                continue
            other = candidates[0]
            target = models[other]
            if is_scalar is None and not {"secondary", "uselist"} & {*it.value.keywords}:
                is_scalar = _refers(declaration, other, tables) and not _refers(
                    other, declaration, tables
                )
            if "collection_class" not in it.value.keywords:  # A dict would give its keys.
                model.relations[name] = Relation(target, is_many=not is_scalar)
            if isinstance(backref, str):
                target.members.add(backref)
            elif backref is not None:
                target.openness = Openness.OPEN


def _target(relationship: Attribute) -> tuple[str, bool | None]:
    """The name of the related class, and whether the attribute holds just one, if it says so."""
    inner, is_scalar = relationship.annotation, None if relationship.annotation is None else True
    while isinstance(inner, Generic) and inner.arguments:
        is_scalar = is_scalar and bool(kinds(inner.origin) & _SCALAR_WRAPPERS)
        inner = inner.arguments[0]
    if isinstance(inner, str) and "[" in inner:
        inner, is_scalar = None, False
    target = relationship.value.get(0, "argument", inner)
    name = target.name if isinstance(target, Class) else text_of(target) or ""
    is_single = relationship.value.keywords.get("uselist") is False
    return name.removesuffix(" | None").rpartition(".")[2], is_single or is_scalar


def _refers(child: Declaration, parent: Declaration, tables: dict[Class, TableDefinition]) -> bool:
    """Whether one class has a foreign key to the other's table."""
    table = tables.get(parent.definition)
    columns = (it.value for it in child.attributes.values() if is_column(it.value))
    keys = (
        it.get(0, "column")
        for column in columns
        for it in column.arguments
        if is_a(it, "ForeignKey")
    )
    return any(table and isinstance(it, str) and table.name in it.split(".")[:-1] for it in keys)

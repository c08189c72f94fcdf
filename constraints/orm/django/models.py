"""Read Django's model classes: their tables, their fields and their reverse accessors."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..history import is_migration
from ..model import (
    Findings,
    Model,
    Openness,
    Relation,
    TableDefinition,
    has_unread_base,
    plain_model,
)
from ..static import (
    UNKNOWN,
    Call,
    Class,
    External,
    Member,
    Module,
    Modules,
    Value,
    is_a,
    is_opaque,
    kinds,
)
from .apps import SETTINGS, Apps, ModelKey
from .state import (
    Field,
    ModelState,
    field_of,
    is_abstract,
    is_field,
    label_of,
    option,
    tables_of,
)

FRAMEWORK = re.compile(r"\bdjango\b")
_MARKS = re.compile(r"\bmodels\.\w|django\.db\b|class Meta\b|\.add_to_class\(")
_MARK_PARTS = ("models.", "django.db", "class Meta", "add_to_class", "INSTALLED_APPS", "AUTH_USER")
"""Each mark of models or settings has one of these, and they are far quicker to search for."""

_MEMBERS = """
    pk objects DoesNotExist MultipleObjectsReturned NotUpdated save asave save_base delete adelete
    refresh_from_db arefresh_from_db from_db clean clean_fields full_clean check validate_unique
    validate_constraints get_constraints get_deferred_fields serializable_value add_to_class mro
    date_error_message unique_error_message prepare_database_save get_absolute_url
"""
_OPTIONS = ("db_table", "proxy", "swappable", "order_with_respect_to")
_AUTO_FIELD = Call(External("django.db.models.AutoField"))
_ONE_TO_ONE = External("django.db.models.OneToOneField")


def is_marked(path: Path, text: str) -> bool:
    """Whether a file may have models, or the settings that say which are installed."""
    is_named = "models" in (path.stem, path.parent.name)
    if not (is_named or any(it in text for it in _MARK_PARTS)):
        return False
    has_models = is_named or _MARKS.search(text)
    return bool((has_models and not is_migration(text)) or SETTINGS.search(text))


def read_models(modules: Modules, candidates: Sequence[Module]) -> Findings:
    """Read the models of these modules, and of the apps that their settings install."""
    apps = Apps(modules, [it for it in candidates if SETTINGS.search(it.text)])
    sources = [*candidates, *filter(None, map(modules.at, apps.library_files("models")))]
    classes = [it for module in sources for it in module.frame.classes if _is_model(it)]
    if not classes:
        return Findings()
    classes = [*dict.fromkeys(it for each in classes for it in each.classes if _is_model(it))]
    added = _added_fields(sources)
    states = {it: _state(it, apps, added.get(it, {})) for it in classes}
    models = {it: _model(it, state, apps) for it, state in states.items()}
    found = Findings([*models.values()], gaps=[*apps.gaps])
    found.gaps += (f"{it.path.name} does not parse" for it in sources if it.tree is None)
    concrete = [it for it in classes if not is_abstract(it)]
    by_key = {states[it].key: models[it] for it in concrete}
    for it in concrete:
        _relate(models[it], states[it], by_key, found)
    for it in tables_of({states[it].key: states[it] for it in concrete}, apps):
        found.tables.append(it) if isinstance(it, TableDefinition) else found.gaps.append(it)
    return found


def _roots(definition: Class) -> list[Value]:
    external = (it for it in definition.mro if isinstance(it, External))
    return [it for it in external if re.fullmatch(r"django\.[\w.]*db\.[\w.]*\bModel", it.path)]


def _is_model(definition: Class) -> bool:
    """Does it derive from `Model`, or have Django's fields and a base that cannot be read?"""
    if _roots(definition):
        return True
    if not any(map(is_opaque, definition.mro)):
        return False
    fields = [it for it in _attributes(definition).values() if is_field(it)]
    is_sure = any(isinstance(it.callee, External) and it.callee.is_known for it in fields)
    return is_sure or "AbstractUser" in kinds(definition)


def _attributes(definition: Class) -> dict[str, Value]:
    return {name: definition.own(name) for name in definition.frame.scope.names}


def _added_fields(sources: Sequence[Module]) -> dict[Class, dict[str, Value]]:
    """The fields that modules give to a model with `add_to_class`."""
    added: dict[Class, dict[str, Value]] = {}
    for module in (it for it in sources if ".add_to_class(" in it.text and it.is_own):
        for call, _ in module.frame.calls():
            match call:
                case Call(Member(Class() as owner, "add_to_class"), [str(name), value]):
                    added.setdefault(owner, {})[name] = value
    return added


def _state(definition: Class, apps: Apps, added: dict[str, Value]) -> ModelState:
    """The fields in the model's own table: its own, and those of its abstract bases."""
    parents = _concrete_parents(definition)
    elsewhere = {it for parent in parents for it in parent.classes}
    bases = [it for it in definition.classes[1:] if is_abstract(it) and it not in elsewhere]
    files = [*dict.fromkeys(it.module.path for it in (definition, *bases))]
    state = ModelState(label_of(definition, apps), definition.name, files)
    state.options = {name: option(definition, name) for name in _OPTIONS}
    attributes = {k: v for it in (*bases[::-1], definition) for k, v in _attributes(it).items()}
    attributes |= added
    fields = {name: field_of(it, state, apps) for name, it in attributes.items() if is_field(it)}
    links = {it.target for it in fields.values() if it.call.keywords.get("parent_link")}
    for parent in parents if state.options["proxy"] is not True else ():
        link = field_of(Call(_ONE_TO_ONE, [parent]), state, apps)
        state.fields |= {} if link.target in links else {f"{parent.name.lower()}_ptr": link}
    is_keyed = any(it.call.keywords.get("primary_key") is True for it in fields.values())
    if not (parents or is_keyed or "pk" in fields):
        state.fields["id"] = Field(_AUTO_FIELD)
    state.fields |= fields
    state.is_open = (
        has_unread_base(definition, _roots(definition))
        or any(it.is_extended for it in fields.values())
        or any(_may_contribute(*it) for it in attributes.items() if it[0] not in fields)
    )
    return state


def _concrete_parents(definition: Class) -> list[Class]:
    """The nearest ancestors that have a table."""
    models = (it for it in definition.classes[1:] if _is_model(it) and not is_abstract(it))
    tabled = [it for it in models if option(it, "proxy") is not True]
    return [it for it in tabled if not any(it in other.classes[1:] for other in tabled)]


def _may_contribute(name: str, value: Value) -> bool:
    """Whether an attribute that is no known field may add anything to its model."""
    if name.isupper() or name.startswith("__") or _is_manager(value):
        return False
    is_instance = isinstance(value, Call) and isinstance(value.callee, Class)
    return is_opaque(value) or bool(is_instance and value.callee.inherited("contribute_to_class"))


def _is_manager(value: Value) -> bool:
    names = kinds(value.callee) if isinstance(value, Call) else ()
    is_derived = isinstance(value, Call) and is_a(value.callee, "from_queryset")
    return is_derived or "as_manager" in names or any(it.endswith("Manager") for it in names)


def _model(definition: Class, state: ModelState, apps: Apps) -> Model:
    model = plain_model(definition, _roots(definition), is_abstract=is_abstract(definition))
    attributes = {k: v for it in definition.classes[::-1] for k, v in _attributes(it).items()}
    others = {name: it for name, it in attributes.items() if not is_field(it)}
    model.managers = {"objects", "_default_manager", *(k for k in others if _is_manager(others[k]))}
    model.has_own_manager = any(map(_is_manager, others.values())) or "objects" in others
    model.members |= {*_MEMBERS.split()}
    model.app_label, model.is_user = state.label, state.key in apps.user_models
    for name, it in state.fields.items():
        model.members |= {name, *_accessors(name, it)}
        model.prefixes |= {name, "get_", "set_", "has_"} if it.is_extended else set()
    if state.options["order_with_respect_to"]:
        model.members |= {"get_next_in_order", "get_previous_in_order"}
    # Any app may relate to these, so that all must be known for their reverse accessors to be.
    is_shared = not definition.module.is_own or "AbstractBaseUser" in kinds(definition)
    extensions = [value for name, value in others.items() if _may_contribute(name, value)]
    if extensions:
        model.openness = max(model.openness, Openness.SPELLED)
    # What is looked up at run time is the project's own, unlike a library's extension.
    is_extended = any(getattr(it, "callee", it) is not UNKNOWN for it in extensions)
    if is_extended or (is_shared and apps.gaps and not model.is_abstract):
        model.openness = Openness.OPEN
    return model


def _accessors(name: str, it: Field) -> Iterator[str]:
    """The members that a field brings along."""
    is_custom = not isinstance(it.call.callee, External) or "**" in it.call.keywords
    if it.is_to_one or is_opaque(it.call):
        yield f"{name}_id"
    if "choices" in it.call.keywords or is_custom:
        yield f"get_{name}_display"
    if is_a(it.call, "DateField", "DateTimeField"):
        yield from (f"get_next_by_{name}", f"get_previous_by_{name}")


def _relate(
    model: Model, state: ModelState, by_key: dict[ModelKey, Model], found: Findings
) -> None:
    """Give a model its relations, and each of their targets the accessor back to it."""
    label, own = state.key
    for name, it in state.fields.items():
        if not (it.is_to_one or it.is_many_to_many or is_opaque(it.call)):
            continue
        is_single = is_a(it.call, "OneToOneField")
        named = it.call.keywords.get("related_name") or option(
            model.definition, "default_related_name"
        )
        accessor = (
            _interpolated(named, label, own)
            if isinstance(named, str)
            else own + "_set" * (not is_single)
        )
        query_name = it.call.keywords.get("related_query_name")
        lookup = _interpolated(query_name, label, own) if isinstance(query_name, str) else own
        if (target := it.target and by_key.get(it.target)) is None:
            found.loose_members |= {accessor, lookup, f"{own}_set"}
            continue
        model.relations[name] = Relation(target, it.is_many_to_many)
        target.lookups.add(lookup)
        if accessor.isidentifier():
            target.members.add(accessor)
            target.relations[accessor] = Relation(model, is_many=not is_single)
        if state.options["order_with_respect_to"] == name:
            target.members |= {f"get_{own}_order", f"set_{own}_order"}
        if is_opaque(named) or not isinstance(it.call.callee, External):
            target.openness = max(target.openness, Openness.SPELLED)


def _interpolated(name: str, label: str, model: str) -> str:
    """A `related_name`, with the placeholders that an abstract base uses filled in."""
    return re.sub(r"%\((?:class|model_name)\)s", model, name).replace(
        "%(app_label)s", label.lower()
    )

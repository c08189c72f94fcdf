"""In a dbt project, `ref()` and `source()` have the columns of what they name."""

import json
import os

import pytest

from treecoder.constraints.sql.doctor import doctor_checks

MODEL = "models/report.sql"
SOURCES = """
sources:
  - name: raw
    tables:
      - name: crates
        columns:
          - name: id
          - name: größe
            data_type: integer
"""
PROJECT = {"dbt_project.yml": "name: yard\n", "models/sources.yml": SOURCES}


def catalog(section, unique_id, *columns):
    listed = {it: {"name": it, "type": "INTEGER"} for it in columns}
    return json.dumps({section: {unique_id: {"columns": listed}}})


def judge(project, column, relation="ref('crates')"):
    return project.judge(f"{column} from {{{{ {relation} }}}} c;", "select c.", file=MODEL)


@pytest.mark.parametrize(
    "model",
    [
        "select id, w * 2 as width from {{ source('raw', 'crates') }}",
        "{{ config(tags=['a']) }}\nwith a as (select id, width from t) select * from a;",
        "select b.*, {{ to_metres('w') }} as width from {{ ref(\"base\") }} b join t on true",
        "{% set n = 3 %}{# x, #}select id {% if n %}, width {% endif %} from t",
        "select {% if var('a') %} id {% else %} width {% endif %} from t",
        "select id, width from t {% if is_incremental() %} where id > {{ n }} {% endif %}",
        "{% set q %} select 1 as z {% endset %} select id, width from t",
        "{% for t in ts %} select id, width from {{ t }}"
        " {% if not loop.last %} union all {% endif %} {% endfor %}",
    ],
)
def test_a_model_has_the_columns_that_it_selects(project, model):
    project.write(PROJECT | {"models/a/crates.sql": model, "models/base.sql": "select id from t"})
    assert [judge(project, it) for it in ("id", "width", "depth")] == [*["passed"] * 2, "rejected"]


@pytest.mark.parametrize(
    "model",
    [
        "select * from {{ source('raw', 'crates') }}",
        "select * from raw.crates",
        "select * from {{ ref('crates') }}",
        "select * from {{ ref('package', 'base') }}",
        "select id, {{ dbt_utils.star(ref('base')) }} from t",
        "select id, {{ more_columns() }} width from t",
        "select id, {% for it in sides %} sum(x) as {{ it }}_width, {% endfor %} z from t",
        "select {% if a %} id {% elif b %} depth {% else %} width {% endif %} from t",
        "{{ dbt_utils.union_relations([ref('base')]) }}",
        "{% snapshot crates %} select id from t {% endsnapshot %}",
        "select id, from where",
        pytest.param("select " + "(" * 5000, id="nested"),
    ],
)
def test_a_model_that_may_have_more_columns_rejects_none(project, model):
    project.write(PROJECT | {"models/crates.sql": model, "models/base.sql": "select id from t"})
    assert judge(project, "depth") == "abstained"


def test_yaml_lists_every_column_only_under_a_contract(project):
    described = "models:\n  - name: crates\n    columns:\n      - name: id\n      - name: no\n"
    project.write(PROJECT | {"models/crates.sql": "{{ all() }}", "models/a.yml": described})
    assert [judge(project, it) for it in ("no", "depth")] == ["passed", "abstained"]
    assert judge(project, "depth", "source('raw', 'crates')") == "abstained"
    project.write({"models/a.yml": f"{described}    config: {{contract: {{enforced: true}}}}"})
    assert [judge(project, it) for it in ("no", "depth")] == ["passed", "rejected"]


def test_the_built_catalog_closes_a_source_and_what_selects_all_of_it(project):
    built = catalog("sources", "source.yard.raw.crates", "ID", "WIDTH")
    model = "select * from {{ source('raw', 'crates') }}"
    project.write(PROJECT | {"models/crates.sql": model, "target/catalog.json": built})
    project.write({".gitignore": "target/"})
    assert project.tables(file=MODEL)["{{ ref('crates') }}"] == "id größe width"
    assert judge(project, "depth") == "rejected"
    assert judge(project, "depth") != project.judge(
        "depth from {{ ref('crates') }} c;", "select c.", file=MODEL, excluded=["catalog.json"]
    )


def test_the_built_catalog_does_not_speak_for_a_model_that_is_newer(project):
    built = catalog("nodes", "model.yard.crates", "id")
    project.write(PROJECT | {"models/crates.sql": "{{ all() }}", "target/catalog.json": built})
    assert judge(project, "depth") == "rejected"
    os.utime(project.root / "target/catalog.json", (0, 0))
    assert [judge(project, it) for it in ("id", "depth")] == ["passed", "abstained"]


@pytest.mark.parametrize(
    ("above", "outcome"),
    [
        ("{#- It's #1 #}\n{% set n = 3 %}\nselect ", "rejected"),
        ("select {% for it in all -%} id as {{ it }}_id, {% endfor %} ", "rejected"),
        ("select {% if a %} id, {% endif %} ", "rejected"),
        ("select {% if a %} id, {% else %} 1, {% endif %} ", "abstained"),
        ("select {% if a %} id, {% endif %} {% if not a %} 1, {% endif %} ", "abstained"),
        ("{% macro m() %} select ", "abstained"),
    ],
)
def test_a_model_is_checked_unless_its_jinja_offers_alternatives(project, above, outcome):
    project.write(PROJECT | {"models/crates.sql": "select id from t"})
    rest = " from {{ ref('crates') }} c {% if is_incremental() %} where c.id > 1 {% endif %};"
    assert project.judge(f"c.depth{rest}", above, file=MODEL) == outcome
    assert project.judge(f"c.id{rest}", above, file=MODEL) in ("passed", "abstained")


def test_a_relation_goes_by_its_models_name_and_may_be_a_packages(project):
    project.write(PROJECT | {"models/crates.sql": "select id from t"})
    outcomes = {
        "select crates.id from {{ ref('crates') }};": "abstained",
        'select id from {{ref("crates")}};': "passed",
        "select depth from {{ ref('crates') }};": "rejected",
        "select depth from {{ ref('crates', v=2) }};": "abstained",
        "select depth from {{ ref('unknown') }};": "doubted",
        "select depth from raw.pallets;": "doubted",
    }
    assert {it: project.judge(it, file=MODEL) for it in outcomes} == outcomes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_project_reads_the_same_however_it_was_saved(project, encoding, line_end):
    files = {
        "dbt_project.yml": "model-paths: [modèles]\nseed-paths:\n  - data\ntarget-path: out\n",
        "modèles/sources.yml": SOURCES,
        "modèles/crates.sql": "-- Voilà\nselect\n\tid,\n\tw as größe\nfrom t\n",
        "data/cities.csv": "id;année\n1;2\n",
        "out/catalog.json": catalog("nodes", "model.package.days", "jour_férié"),
        "analyses/other.sql": "select 1 as a",
    }
    project.write({at: it.replace("\n", line_end).encode(encoding) for at, it in files.items()})
    assert project.tables(file="modèles/report.sql") == {
        "{{ source('raw', 'crates') }}": "id größe",
        "{{ ref('crates') }}": "id größe",
        "{{ ref('cities') }}": "id année",
        "{{ ref('days') }}": "jour_férié",
    }


def test_a_malformed_file_is_named_and_costs_only_its_own_columns(project):
    project.write(PROJECT | {"models/crates.sql": "select id from t", "models/a.yml": "models: ["})
    assert judge(project, "depth") == "rejected"
    assert "models/a.yml is malformed" in next(doctor_checks(project.site())).detail


def test_files_outside_the_project_do_not_see_its_relations(project):
    project.write({f"analytics/{name}": text for name, text in PROJECT.items()})
    project.write({"schema.sql": "CREATE TABLE books (id int);"})
    assert project.tables() == {"books": "id"}
    assert project.judge("SELECT 1 FROM shelves;") == "rejected"
    assert project.judge("SELECT 1 FROM shelves;", file=f"analytics/{MODEL}") == "doubted"

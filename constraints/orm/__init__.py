"""The models of Django, SQLAlchemy and SQLModel, read from source without running any of it.

`sql/catalog/orm/` takes tables from here, and `python/types/` the members of each model.
"""

"""The models and tables of SQLAlchemy, and of Flask-SQLAlchemy and SQLModel, which build on it."""

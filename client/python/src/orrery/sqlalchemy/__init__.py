"""The SQLAlchemy dialect of `orrery://` URLs. It serves SQLAlchemy 2, and 1.4 for Superset."""

from orrery.sqlalchemy.dialect import OrreryDialect

__all__ = ["OrreryDialect"]

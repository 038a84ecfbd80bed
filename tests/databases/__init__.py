"""Loads and imports from real PostgreSQL and MariaDB servers."""

"""Random stars and random queries, answered by both Orrery and PostgreSQL."""

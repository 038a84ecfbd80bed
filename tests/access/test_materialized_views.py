from access.shop import OWN_SALES

VIEW = "CREATE MATERIALIZED VIEW totals AS SELECT store, sum(amount) AS total FROM sales GROUP BY 1"


def test_it_is_granted_as_a_view_is(admin, north, south):
    admin.run(f"{VIEW}; REFRESH MATERIALIZED VIEW totals; {OWN_SALES}")
    admin.run("CREATE VIEW same AS SELECT store, sum(amount) AS total FROM sales GROUP BY 1")
    admin.run("GRANT SELECT ON totals, same TO north")
    assert north.column("SELECT total FROM totals") == north.column("SELECT total FROM same")
    assert north.column("SELECT sum(amount) FROM sales GROUP BY store") == [20, 50]
    assert south.error("TABLE totals") == south.error("TABLE absent").replace("absent", "totals")
    assert south.column("SELECT matviewname FROM pg_matviews") == []


def test_limited_callers_learn_nothing_of_rollups(shop, admin, north):
    admin.run(f"{VIEW}; GRANT SELECT ON ALL TABLES IN SCHEMA public TO north")
    assert shop.caller("bi").column("SELECT rollup_name FROM system.rollups") == ["totals"]
    assert north.column("SELECT rollup_name FROM system.rollups") == []
    assert "limited role" in north.error("REFRESH MATERIALIZED VIEW totals")


def test_explain_hides_a_view_by_what_it_is_and_not_by_its_name(admin, north):
    admin.run("CREATE SCHEMA secret; GRANT SELECT ON ALL TABLES IN SCHEMA public TO north")
    admin.run(f"{VIEW}; GRANT SELECT ON totals TO north")
    admin.run("CREATE MATERIALIZED VIEW secret.totals AS SELECT max(amount) FROM sales")
    admin.run("REFRESH MATERIALIZED VIEW totals; REFRESH MATERIALIZED VIEW secret.totals")
    assert "Rollup: totals serves sales" in north.column("EXPLAIN SELECT sum(amount) FROM sales")
    assert "Rollup: (hidden)" in north.column("EXPLAIN SELECT max(amount) FROM sales")

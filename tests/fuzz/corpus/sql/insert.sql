INSERT INTO kind (id, rate) VALUES (?, DEFAULT), ('x', 2) ON CONFLICT (id) DO UPDATE SET rate = excluded.rate + 1 WHERE kind.rate IS NOT NULL

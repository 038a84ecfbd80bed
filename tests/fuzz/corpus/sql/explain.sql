EXPLAIN ANALYZE SELECT count(*) FROM line l LEFT JOIN item_history h ON l.item = h.id AND l.t >= h.valid_from AND l.t < h.valid_to JOIN sale ON sale.id = l.sale, information_schema.tables

COMMENT ON COLUMN orrery.public.sale.id IS 'the key'

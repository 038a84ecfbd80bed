GRANT ALL, SELECT (id) ON sales TO north

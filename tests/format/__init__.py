"""A data folder of each released format, which every later release must open."""

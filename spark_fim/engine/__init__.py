"""The packed database: blocks, the census, counting and projections."""

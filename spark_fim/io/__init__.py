"""Files and tables to baskets, and tables to files."""

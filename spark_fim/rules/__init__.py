"""Association rules: generating them, measuring them and applying them."""

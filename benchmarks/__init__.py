"""Measurements of the product, beside a peer where there is one. See docs/figures.md."""

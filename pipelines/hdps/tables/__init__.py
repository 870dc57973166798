"""The result tables, and the rules that mask them."""

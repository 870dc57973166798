"""The page, the tables and the figures that both designs' reports are made of."""

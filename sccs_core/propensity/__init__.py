"""Covariate selection, propensity scores and the estimates adjusted by them."""

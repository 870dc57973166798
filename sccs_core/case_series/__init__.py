"""The conditional Poisson model: its likelihood, priors, solver, search and intervals."""

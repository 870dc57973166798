"""From estimates to evidence: calibration, signal probabilities, heterogeneity and checks of assumptions."""

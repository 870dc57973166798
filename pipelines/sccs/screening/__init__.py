"""From estimates to evidence: probes, verdicts, calibration and the signal list."""

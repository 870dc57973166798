"""From the extract to each cohort's selection, scores and tallies."""

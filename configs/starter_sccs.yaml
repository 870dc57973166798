# A self-controlled case series. `rxvigil check` shows what it matches, and `rxvigil run` fits it.
# Paths are relative to this file. A commented key shows its default, unless it is marked as an example.
design: sccs
cdm: cdm                      # a folder of Parquet or CSV, a .duckdb file, or a postgresql:// URL

outcomes:                     # `rxvigil concepts WORD` finds names and ids; descendants are included
  gi_bleed: {concepts: [Gastrointestinal hemorrhage]}
  intracranial: {codes: [430*, 431*, 432*]}

# episode_gap_days: 30        # a record this soon after the one before is the same event
# first_event_only: false
# naive_days: 0               # days dropped from the start of each observation period

# drugs: all                  # or none, or a code set: one shrunk term for each ingredient
# drug_window: [start+1, end] # a drug started on the day of an event is usually its treatment

# Example: terms of your own, not shrunk, with profile-likelihood intervals.
# exposures:
#   on_warfarin: {concepts: [warfarin], window: [start+1, end+14]}
#   before_warfarin: {concepts: [warfarin], window: [start-30, start-1]}

# Example: one drug against another.
# contrasts: [dabigatran, on_warfarin]

# Example: adjust for time, as the diagnostics may ask you to.
# age: spline
# season: spline
# calendar: spline

# Example: drugs that cannot cause the outcomes, to calibrate the intervals. Name at least five.
# negative_controls:
#   drugs: {concepts: [levothyroxine, loratadine, latanoprost, tamsulosin, montelukast, acyclovir]}

# models: [separate, aggregated, hierarchical]
# prior: {family: normal}     # a variance that is left out is chosen by cross-validation
# cross_validation: {folds: 10, repeats: 1, search: auto}
# bootstrap: {replicates: 200}
# seed: 1
# min_cell_count: 5           # smaller counts are masked in results/

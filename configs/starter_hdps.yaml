# A new-user cohort study with a high-dimensional propensity score.
# `rxvigil check` counts what each definition matches, and `rxvigil run` runs the study.
design: hdps
cdm: cdm   # a folder of Parquet or CSV, a .duckdb file or a postgresql:// URL; paths are relative to this file

# A code set has `concepts` (ids or exact names, with descendants), `codes` (source codes; * ends a prefix) or `cohort`.
# `rxvigil concepts WORD` finds ids.
treatment: {concepts: [celecoxib]}
comparator: {concepts: [ibuprofen, diclofenac]}
outcome: {codes: [531*, 532*, 578.0]}

baseline_days: 180   # observed, and free of both drugs, before the first fill
follow_up_days: 60

cohort:
  age: [18, 65]
  # washout: {concepts: [naproxen]}
  # require:
  #   arthritis: {codes: [714*, 715*]}
  exclude:
    ulcer or bleed: {codes: [531*, 532*, 578.0]}

# Your own covariates, for the expert and semi_automated strategies.
predefined:
  hypertension: {codes: [401*]}

selection: {top_codes: 200, min_patients: 100, k: 500}
strategies: [expert, semi_automated, automated]
adjustments: [deciles, matching, weighting]

# Count only the time with pharmacy cover:
# cover: {plans: [PART D]}

# Analyse calendar periods apart:
# periods: {before: [2003-07-01, 2004-09-30], after: [2004-10-01, 2008-06-30]}

# Group rare codes, and compare the result with no grouping:
# aggregation:
#   scenarios:
#     codes: {}
#     grouped: {diagnoses: icd3, drugs: atc4}

# Calibrate with outcomes that the treatment does not cause; five or more are needed for the diagnostic:
# negative_controls:
#   ingrowing nail: {codes: [703.0]}
#   viral warts: {codes: [078.10]}

# See how the estimate fares with fewer patients, cases or treated people:
# resample: {replicates: 100}

# A common and a very rare kind of upper gastrointestinal bleeding against all drugs, by the protocol of Shaddox et al.
# `make reproduce ONLY=sccs_extreme_prevalence` runs it on simulated data; give a database of your own with --cdm.
design: sccs
cdm: cdm
outcomes:
  vomiting_blood: {concepts: [Hematemesis]}
  ulcer: {concepts: [Chronic gastrojejunal ulcer with hemorrhage and obstruction]}
episode_gap_days: 0           # as in the paper; on real claims, the defaults of these two keys are safer
drug_window: [start, end]
cross_validation: {folds: 10, repeats: 2, range: [0.00000001, 10], grid_points: 10}   # add `search: grid` for the grid
bootstrap: {replicates: 0}
diagnostics: false
signals: false

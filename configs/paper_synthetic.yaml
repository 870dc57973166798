# The synthetic study of Shaddox et al.: conditions of 20, 1,000 and 10 patients, on which two drugs of ten have log
# ratios of 0.5, 1 and 2. `make reproduce ONLY=sccs_synthetic` simulates its data and runs it.
design: sccs
cdm: cdm
outcomes:
  first: {concepts: [Condition 1]}
  second: {concepts: [Condition 2]}
  third: {concepts: [Condition 3]}
episode_gap_days: 0           # the paper counts every record as an event
drug_window: [start, end]
cross_validation: {folds: 10, repeats: 6, range: [0.0001, 10000], grid_points: 9}   # add `search: grid` for the grid
bootstrap: {replicates: 200}
diagnostics: false
signals: false

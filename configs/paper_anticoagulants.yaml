# Warfarin and dabigatran against two kinds of bleeding, by the protocol of Shaddox et al.
# `make reproduce ONLY=sccs_anticoagulants` runs it on simulated data; give a database of your own with --cdm.
design: sccs
cdm: cdm
outcomes:
  gi_bleed: {concepts: [Gastrointestinal hemorrhage]}
  intracranial: {concepts: [Intracranial hemorrhage]}
episode_gap_days: 0           # as in the paper; on real claims, the defaults of these two keys are safer
drug_window: [start, end]
drugs: {concepts: [warfarin, dabigatran]}
contrasts: [dabigatran, warfarin]
cross_validation: {folds: 10, repeats: 20, range: [0.001, 10000], grid_points: 8}   # add `search: grid` for the grid
bootstrap: {replicates: 200}
diagnostics: false
signals: false

# Celecoxib against ibuprofen or diclofenac, on simulated claims in which the true risk ratio is 0.5.
design: hdps
cdm: cdm_hdps

treatment: {concepts: [celecoxib]}
comparator: {concepts: [ibuprofen, diclofenac]}
outcome: {codes: [531*, 532*, 578.0]}
baseline_days: 180
follow_up_days: 60

cohort:
  age: [18, 65]
  washout: {concepts: [naproxen]}
  require:
    arthritis: {codes: [714*, 715*, 721*]}
  exclude:
    ulcer or bleed: {codes: [531*, 532*, 578.0]}

predefined:
  hypertension: {codes: [401*]}
  heart failure: {codes: [428*]}
  coronary artery disease: {codes: [414*]}
  omeprazole: {concepts: [omeprazole]}
  warfarin: {concepts: [warfarin]}
  clopidogrel: {concepts: [clopidogrel]}
  prednisone: {concepts: [prednisone]}

aggregation:
  ccs_file: cdm_hdps/ccs.csv
  scenarios:
    codes: {}
    grouped: {diagnoses: ccs2, drugs: atc4}
  trace: [530.00, warfarin]

strategies: [expert, automated]

negative_controls:
  ingrowing nail: {concepts: [Ingrowing nail]}
  impacted ear wax: {concepts: [Impacted ear wax]}
  viral warts: {concepts: [Viral warts]}
  chalazion: {concepts: [Chalazion]}
  sebaceous cyst: {concepts: [Sebaceous cyst]}
  ganglion: {concepts: [Ganglion]}
  inguinal hernia: {concepts: [Inguinal hernia]}
  presbyopia: {concepts: [Presbyopia]}

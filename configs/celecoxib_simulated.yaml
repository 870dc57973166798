# Le's experiments on two simulated databases, in which the true risk ratio is 0.5 and illness steers people to
# celecoxib more strongly from October 2004. `make reproduce ONLY=hdps` simulates them and runs this study.
design: hdps
cdm:
  rich: ${RICH_CDM}
  sparse: ${SPARSE_CDM}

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

periods:
  before: [2003-07-01, 2004-09-30]
  after: [2004-10-01, 2005-12-31]

predefined:
  hypertension: {codes: [401*]}
  heart failure: {codes: [428*]}
  coronary artery disease: {codes: [414*]}
  inflammatory bowel disease: {codes: [555*]}
  gastroprotective drugs: {concepts: [omeprazole class]}
  warfarin: {concepts: [warfarin class]}
  antiplatelets: {concepts: [clopidogrel class]}
  steroids: {concepts: [prednisone class]}

selection: {rules: thesis}
strategies: [expert, semi_automated, automated]
adjustments: [deciles, matching]

aggregation:
  ccs_file: ${RICH_CDM}/ccs.csv
  scenarios:
    codes: {}
    atc4: {drugs: atc4}
    ccs1: {diagnoses: ccs1}
    ccs1_atc4: {diagnoses: ccs1, drugs: atc4}
    ccs2_atc4: {diagnoses: ccs2, drugs: atc4}
  trace: [530.00, clopidogrel, warfarin]

resample: {databases: [rich], periods: [before], replicates: 100, shares: [0.5, 0.2], reference: 0.5}

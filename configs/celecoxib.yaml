# Le's study (dissertation, University of North Carolina, 2012): upper gastrointestinal complications within 60 days of
# starting celecoxib, against ibuprofen or diclofenac, before and after rofecoxib was withdrawn.
#
# The outcome, the arthritis codes, the ages and the windows are the dissertation's. It names its exclusions and
# predefined covariates without codes, so those below are this project's choices: review them before use.
#
#   MARKETSCAN=... OPTUM=... CCS_FILE=ccs_multi_dx_tool_2015.csv rxvigil run configs/celecoxib.yaml
design: hdps
cdm:
  marketscan: ${MARKETSCAN}
  optum: ${OPTUM}

# Oral forms only, by RxNorm's dose form groups. With a vocabulary that lacks them, list the products that
# `rxvigil concepts "diclofenac oral"` finds.
treatment: {concepts: [celecoxib Oral Product]}
comparator: {concepts: [ibuprofen Oral Product, diclofenac Oral Product]}
outcome:
  - {codes: [531*, 532*, 533*, 534*, 535*, 578.0]}
  - {domain: procedure, codes: [43255, 44.43]}
baseline_days: 180
follow_up_days: 60
cover: {}   # all of payer_plan_period; name the plans that have both medical and pharmacy benefits

cohort:
  age: [18, 65]
  washout:
    concepts: [celecoxib, ibuprofen, diclofenac, naproxen, rofecoxib, valdecoxib, meloxicam, etodolac, nabumetone,
      indomethacin, ketorolac, ketoprofen, piroxicam, sulindac, oxaprozin, flurbiprofen, fenoprofen, diflunisal, tolmetin]
  require:
    rheumatoid arthritis or osteoarthritis: {codes: [714, 714.0, 714.1, 714.2, 714.3*, 715*, 721*]}
  exclude:
    ulcer: {codes: [530.2*, 531*, 532*, 533*, 534*]}
    gastrointestinal haemorrhage: {codes: [578*]}
    renal disease: {codes: [580*, 581*, 582*, 583*, 584*, 585*, 586*]}
    hepatic disease: {codes: [570*, 571*, 572*, 573*]}
    coagulation disorder: {codes: [286*, 287*]}
    allergy: {codes: [995.0, 995.2*, 995.3, V14*]}
    malignancy: {codes: [14*, 15*, 16*, 17*, 18*, 19*, 200*, 201*, 202*, 203*, 204*, 205*, 206*, 207*, 208*]}

periods:
  before: [2003-07-01, 2004-09-30]
  after: [2004-10-01, 2008-06-30]

predefined:
  hypertension: {codes: [401*, 402*, 403*, 404*, 405*]}
  congestive heart failure: {codes: [428*]}
  coronary artery disease: {codes: [410*, 411*, 412*, 413*, 414*]}
  inflammatory bowel disease: {codes: [555*, 556*]}
  gastroprotective drugs:
    concepts: [omeprazole, esomeprazole, lansoprazole, pantoprazole, rabeprazole, ranitidine, famotidine, cimetidine,
      nizatidine, misoprostol, sucralfate]
  warfarin: {concepts: [warfarin]}
  antiplatelets: {concepts: [clopidogrel, ticlopidine, dipyridamole]}
  steroids: {concepts: [prednisone, prednisolone, methylprednisolone, dexamethasone]}

selection: {top_codes: 200, min_patients: 100, k: 500, rules: thesis}
strategies: [expert, semi_automated, automated]
adjustments: [deciles, matching]

aggregation:
  ccs_file: ${CCS_FILE}
  scenarios:
    codes: {}
    atc4: {drugs: atc4}
    ccs1_atc4: {diagnoses: ccs1, drugs: atc4}
  trace: [530.11, 530.81, clopidogrel, warfarin]

resample: {databases: [marketscan], periods: [before], replicates: 100, shares: [0.5, 0.2], reference: 0.5}

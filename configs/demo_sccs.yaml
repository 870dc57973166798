# Warfarin and dabigatran against two kinds of bleeding, beside every other drug, on the data of `rxvigil simulate`.
# The true ratios are 1.6 and 2.8 for gastrointestinal bleeding, and 3.2 and 1.3 for intracranial.
# Antiplatelets, NSAIDs, SSRIs and steroids raise both as whole classes; beta blockers and ACE inhibitors lower both.
# Seven harmless drugs treat a bleed or its first symptoms, and a quarter of intracranial bleeds are fatal.
design: sccs
cdm: cdm_sccs
outcomes:
  gi_bleed: {concepts: [Gastrointestinal hemorrhage]}
  intracranial: {concepts: [Intracranial hemorrhage]}
contrasts: [dabigatran, warfarin]
drug_classes: atc4
negative_controls:
  drugs:
    concepts: [levothyroxine, loratadine, cetirizine, fexofenadine, latanoprost, travoprost, tamsulosin, finasteride,
      montelukast, oxybutynin, tolterodine, acyclovir, clotrimazole, albuterol, zolpidem]

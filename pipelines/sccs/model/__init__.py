"""From the extract to the likelihoods and priors that the core fits."""

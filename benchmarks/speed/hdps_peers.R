# Times selection, score and a decile-adjusted risk ratio with one R package, on a cohort that is already in memory.
#   Rscript hdps_peers.R hdps|autoCovariateSelection FOLDER
# Prints the seconds for selection, the seconds for the two regressions, and the risk ratio.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
patients <- read.csv(file.path(arguments[2], "patients.csv"))
counts <- read.csv(file.path(arguments[2], "counts.csv"))
demographics <- as.matrix(patients[startsWith(names(patients), "demographic")])

if (arguments[1] == "hdps") {
  # It takes a dense matrix and has no minimum of patients, so the rare codes are dropped for it, off the clock.
  counts <- counts[ave(counts$count, counts$code, FUN = length) >= 100, ]
  codes <- unique(counts[c("code", "dimension")])
  dense <- matrix(0, nrow(patients), nrow(codes), dimnames = list(NULL, paste0("code", codes$code)))
  dense[cbind(counts$patient, match(counts$code, codes$code))] <- counts$count
  columns <- Filter(function(each) length(each) > 1, split(seq_len(nrow(codes)), codes$dimension))
  choose <- function() predict(hdps_screen(patients$event, patients$treated, dense, dimension_indexes = columns))
} else {
  records <- counts[rep(seq_len(nrow(counts)), counts$count), ]
  records$dimension <- paste0("dimension", records$dimension)
  ids <- seq_len(nrow(patients))
  choose <- function() {
    candidates <- get_candidate_covariates(records, "dimension", "code", "patient", ids)
    levels <- get_recurrence_covariates(candidates$covars_data, "patient", "code", ids)
    best <- get_prioritised_covariates(levels$recurrence_data, "patient", patients$treated, patients$event, ids)
    as.matrix(best$autoselected_covariate_df[-1])
  }
}

selecting <- system.time(selected <- suppressMessages(choose()))
fitting <- system.time({
  score <- glm.fit(cbind(1, demographics, selected), patients$treated, family = binomial())$fitted.values
  decile <- cut(score, unique(quantile(score, 0:10 / 10)), include.lowest = TRUE)
  outcome <- glm(event ~ treated + decile, binomial("log"), patients)
})
cat(selecting[["elapsed"]], fitting[["elapsed"]], exp(coef(outcome)[["treated"]]), "\n")

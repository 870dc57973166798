# One exposure with age, season and calendar splines in OHDSI's package: sccs_splines.R CDM_FOLDER DRUG_CONCEPT_ID
# Prints the seconds, then the ratio and its interval. Loading the CDM and finding the events are not timed.
suppressMessages(library(SelfControlledCaseSeries))
given <- commandArgs(TRUE)
drug <- as.numeric(given[2])
outcome <- 2000000

path <- tempfile(fileext = ".duckdb")
loader <- DBI::dbConnect(duckdb::duckdb(path))
for (file in list.files(given[1], "parquet$", full.names = TRUE)) {
  DBI::dbExecute(loader, paste0("CREATE TABLE ", tools::file_path_sans_ext(basename(file)), " AS FROM '", file, "'"))
}
invisible(DBI::dbExecute(loader, "
  CREATE TABLE cohort AS
  WITH days AS (
    SELECT DISTINCT person_id, condition_start_date AS date FROM condition_occurrence
    WHERE condition_concept_id IN (SELECT descendant_concept_id FROM concept_ancestor WHERE ancestor_concept_id = $1)
  ), spaced AS (SELECT *, date - lag(date) OVER (PARTITION BY person_id ORDER BY date) AS gap FROM days)
  SELECT $1::INTEGER AS cohort_definition_id, person_id AS subject_id, date AS cohort_start_date, date AS cohort_end_date
  FROM spaced WHERE gap IS NULL OR gap > 30", list(outcome)))
DBI::dbDisconnect(loader, shutdown = TRUE)

began <- Sys.time()
cases <- getDbSccsData(
  createConnectionDetails(dbms = "duckdb", server = path), "main", outcomeTable = "cohort", outcomeIds = outcome,
  getDbSccsDataArgs = createGetDbSccsDataArgs(exposureIds = drug))
# Age and calendar time share a trend, and the fit ends in MAX_ITERATIONS unless a prior settles it.
design <- createCreateSccsIntervalDataArgs(
  eraCovariateSettings = createEraCovariateSettings(drug, label = "on_drug"),
  ageCovariateSettings = createAgeCovariateSettings(),
  seasonalityCovariateSettings = createSeasonalityCovariateSettings(),
  calendarTimeCovariateSettings = createCalendarTimeCovariateSettings(allowRegularization = TRUE),
  endOfObservationEraLength = 0)
intervals <- createSccsIntervalData(createStudyPopulation(cases, outcome, createCreateStudyPopulationArgs()), cases, design)
model <- fitSccsModel(intervals, createFitSccsModelArgs(prior = createPrior("normal", variance = 1)))
stopifnot(model$status == "OK")
estimates <- model$estimates
found <- as.data.frame(estimates)[which(estimates$originalEraId == drug), c("logRr", "logLb95", "logUb95")]
cat("\n", as.numeric(Sys.time() - began, units = "secs"), exp(as.numeric(unlist(found))), "\n")

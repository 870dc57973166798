-- step: macros
CREATE MACRO bare_code(code) AS nullif(upper(replace(trim(code), '.', '')), '');

CREATE MACRO visit_setting(concept_id) AS CASE
    WHEN concept_id IN (9201, 8717, 262) THEN 'inpatient'
    WHEN concept_id IN (9203, 8870) THEN 'emergency'
    WHEN concept_id IN (9202, 8756, 8940) THEN 'outpatient'
END;

CREATE MACRO type_setting(type_id) AS CASE
    WHEN type_id BETWEEN 38000183 AND 38000214 OR type_id BETWEEN 44818709 AND 44818713
        OR type_id BETWEEN 38000248 AND 38000265 THEN 'inpatient'
END;

-- What data teams write for "not ended yet".
CREATE MACRO is_open_end(day) AS day >= DATE '2200-01-01' AND year(day) % 1000 IN (999, 0) OR day >= DATE '4000-01-01'
    OR day IN (DATE '2099-01-01', DATE '2099-12-31', DATE '2100-01-01', DATE '2100-12-31', DATE '2199-12-31');

-- Joins the spans of a person and strand that start at most `gap` days after the latest end so far.
CREATE MACRO chained(spans, gap) AS TABLE
WITH marked AS (
    SELECT person_id, strand, start_date, end_date, coalesce(start_date - max(end_date) OVER (
        PARTITION BY person_id, strand ORDER BY start_date, end_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) > gap, true) AS opens
    FROM query_table(spans)
), numbered AS (
    SELECT *, sum(opens::INTEGER) OVER (PARTITION BY person_id, strand ORDER BY start_date, end_date) AS chain
    FROM marked
)
SELECT person_id, strand, min(start_date) AS start_date, max(end_date) AS end_date
FROM numbered GROUP BY person_id, strand, chain;

-- step: dated_as_stored
CREATE OR REPLACE VIEW cdm_dated AS SELECT *, false AS negative_supply FROM cdm_stored;

-- step: dated_by_start
CREATE OR REPLACE VIEW cdm_dated AS
SELECT * REPLACE (coalesce(end_date, start_date) AS end_date), false AS negative_supply FROM cdm_stored;

-- step: dated_by_supply
-- The cap keeps an absurd supply within the calendar.
CREATE OR REPLACE VIEW cdm_dated AS
SELECT * EXCLUDE (days_supply) REPLACE (
    if(days_supply > 1 AND coalesce(end_date, start_date) = start_date,
       start_date + (least(days_supply, 100000) - 1)::INTEGER, coalesce(end_date, start_date)) AS end_date
), days_supply < 0 AS negative_supply
FROM cdm_stored;

-- step: judged
-- An open end may be stored as infinity, with which days cannot be counted.
CREATE OR REPLACE VIEW cdm_judged AS
SELECT * EXCLUDE (negative_supply) REPLACE (least(end_date, DATE '9999-12-31') AS end_date), CASE
    WHEN person_id IS NULL THEN 'rows with no person id, dropped'
    WHEN start_date IS NULL OR NOT isfinite(start_date) OR end_date IS NULL THEN 'rows with a missing date, dropped'
    WHEN end_date < start_date THEN 'rows that end before they start, dropped'
    WHEN negative_supply THEN 'rows with a negative supply, dropped'
END AS fault
FROM cdm_dated;

-- step: cdm_screened
FROM cdm_judged;

-- step: any_era_without_persistence
SELECT 1 FROM cdm_screened WHERE type_id = 38000181 LIMIT 1;

-- step: drop_eras_without_persistence
UPDATE cdm_screened SET fault = 'second copies of eras, with no persistence window, dropped' WHERE type_id = 38000181;

-- step: faults
CREATE OR REPLACE VIEW cdm_rows AS SELECT * EXCLUDE (fault) FROM cdm_screened WHERE fault IS NULL;
SELECT fault, count(*) FROM cdm_screened WHERE fault IS NOT NULL GROUP BY fault;

-- step: placed_by_visit
-- Visits that share an id take the most acute setting among them.
CREATE OR REPLACE VIEW cdm_placed AS
WITH visits AS (
    SELECT person_id, visit_id, min(visit_setting(concept_id)::ENUM ('inpatient', 'emergency', 'outpatient')) AS setting
    FROM cdm_visits GROUP BY ALL
)
SELECT cdm_rows.*, coalesce(visits.setting::VARCHAR, type_setting(type_id)) AS setting
FROM cdm_rows LEFT JOIN visits USING (person_id, visit_id);

-- step: placed_by_type
CREATE OR REPLACE VIEW cdm_placed AS SELECT *, type_setting(type_id) AS setting FROM cdm_rows;

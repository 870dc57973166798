-- step: cdm_known_periods
SELECT person_id, 0 AS strand, start_date, end_date
FROM cdm_rows SEMI JOIN cdm_person USING (person_id);

-- step: last_dates
SELECT max(if(is_open_end(COLUMNS(*)), NULL, COLUMNS(*))) FROM cdm_stored;

-- step: close_open_ends
-- Data that really run to that year are left alone.
UPDATE cdm_known_periods SET end_date = greatest(start_date, $last::DATE)
WHERE is_open_end(end_date) AND end_date - $last::DATE > 366;

-- step: end_of_data
-- Everyone still enrolled ends on one date, which a few stray rows may pass.
WITH ends AS (SELECT if(is_open_end(end_date), least(end_date, $last::DATE), end_date) AS date, count(*) AS periods
    FROM cdm_stored GROUP BY date)
SELECT coalesce(max(date) FILTER (periods > 1 AND periods >= (SELECT sum(periods) FROM ends) / 100), max(date)) FROM ends;

-- step: cdm_merged_periods
SELECT person_id, start_date, end_date, death_date
FROM chained('cdm_known_periods', 1)
LEFT JOIN (SELECT person_id, min(death_date) AS death_date FROM cdm_death GROUP BY person_id) USING (person_id);

-- step: cdm_periods
SELECT person_id, start_date, least(end_date, death_date) AS end_date
FROM cdm_merged_periods WHERE death_date IS NULL OR death_date >= start_date;

-- step: period_findings
UNPIVOT (
    SELECT
        (SELECT count(*) FROM cdm_rows) - (SELECT count(*) FROM cdm_known_periods) AS "periods of no person, dropped",
        (SELECT count(*) FROM cdm_known_periods) - count(*) AS "periods that overlap or touch another, merged",
        count(*) FILTER (death_date < end_date) AS "periods that run on after death, cut",
        sum(end_date - greatest(death_date, start_date - 1)) FILTER (death_date < end_date)::BIGINT
            AS "days after death, cut"
    FROM cdm_merged_periods
) ON COLUMNS(*);

-- step: undated_deaths
SELECT 'rows with a missing date, dropped', count(*) FROM cdm_death WHERE death_date IS NULL;

-- step: cdm_chosen_plans
FROM cdm_plans
WHERE (len($plans::VARCHAR[]) = 0 OR lower(trim(plan)) IN $plans::VARCHAR[])
    AND (len($payers::VARCHAR[]) = 0 OR lower(trim(payer)) IN $payers::VARCHAR[]);

-- step: unmatched_plans
(SELECT unnest($plans::VARCHAR[]) EXCEPT SELECT lower(trim(plan)) FROM cdm_chosen_plans)
UNION (SELECT unnest($payers::VARCHAR[]) EXCEPT SELECT lower(trim(payer)) FROM cdm_chosen_plans)
ORDER BY 1;

-- step: cdm_covered_periods
WITH plan_rows AS (
    SELECT person_id, 0 AS strand, start_date, end_date
    FROM cdm_rows SEMI JOIN cdm_chosen_plans AS chosen
        ON cdm_rows.plan IS NOT DISTINCT FROM chosen.plan AND cdm_rows.payer IS NOT DISTINCT FROM chosen.payer
)
SELECT person_id, greatest(seen.start_date, cover.start_date) AS start_date, least(seen.end_date, cover.end_date) AS end_date
FROM cdm_periods AS seen JOIN chained('plan_rows', 1) AS cover USING (person_id)
WHERE cover.start_date <= seen.end_date AND seen.start_date <= cover.end_date;

-- step: cover_findings
SELECT 'days without the chosen cover, cut', (SELECT sum(end_date - start_date + 1) FROM cdm_periods)
    - (SELECT coalesce(sum(end_date - start_date + 1), 0) FROM cdm_covered_periods);

-- step: cdm_persons
-- Of rows that share an id the least is taken, so that their order does not matter.
WITH described AS (
    SELECT person_id, {
        birth_date: if(year BETWEEN 1000 AND 9999,
                       try(make_date(year, coalesce(nullif(month, 0), 1), coalesce(nullif(day, 0), 1))), NULL),
        sex: CASE gender WHEN 8507 THEN 'male' WHEN 8532 THEN 'female' ELSE 'unknown' END,
        race: coalesce(race, 0)
    } AS facts
    FROM cdm_person WHERE person_id IS NOT NULL
)
SELECT person_id, unnest(facts), copies
FROM (SELECT person_id, min(facts) AS facts, count(*) AS copies FROM described GROUP BY person_id);

-- step: person_findings
UNPIVOT (
    SELECT sum(copies - 1)::BIGINT AS "rows that repeat a person, counted once",
        count(*) - count(birth_date) AS "persons with no usable birth date"
    FROM cdm_persons
) ON COLUMNS(*);

-- step: drop_unobserved
DELETE FROM cdm_to_observe AS record WHERE NOT EXISTS (
    FROM query_table($periods) AS seen
    WHERE seen.person_id = record.person_id AND record.start_date BETWEEN seen.start_date AND seen.end_date
);

-- step: population_size
SELECT count(person_id) FROM cdm_person;

-- step: cdm_stays
WITH visits AS (SELECT *, 0 AS strand FROM cdm_rows)
SELECT person_id, start_date, end_date FROM chained('visits', 0);

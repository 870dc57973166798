-- step: stated_version
SELECT max(regexp_replace(trim(version), '^(CDM *)?v?', '', 'i')) FROM cdm_stored;

-- step: observed
SELECT count(DISTINCT person_id), coalesce(round(sum(end_date - start_date + 1) / 365.25), 0)::BIGINT FROM cdm_observed;

-- step: set_totals
SELECT name, count(DISTINCT (person_id, cdm_matches.concept_id, source_value, start_date, end_date)), count(DISTINCT person_id)
FROM cdm_matches JOIN cdm_items USING (item) GROUP BY name;

-- step: item_matches
SELECT item, if(code IS NULL, NULL, source_value), if(domain = 'cohort', NULL, cdm_matches.concept_id),
    count(DISTINCT (person_id, source_value, start_date, end_date)) FILTER (person_id IS NOT NULL) AS records,
    count(DISTINCT person_id)
FROM cdm_items LEFT JOIN cdm_matches USING (item)
GROUP BY ALL ORDER BY 1, 2, 3;

-- step: plans
SELECT coalesce(trim(payer), ''), coalesce(trim(plan), ''), count(*), count(DISTINCT person_id)
FROM cdm_plans GROUP BY ALL ORDER BY ALL;

-- step: table_findings
-- Hashes stand for the rows, which halves the time.
WITH totals AS MATERIALIZED (
    SELECT fault, count(*) AS held,
        count(*) - count(DISTINCT hash(judged.person_id, concept_id, source_value, judged.start_date, judged.end_date))
            AS repeats,
        count(*) FILTER (coalesce(concept_id, 0) = 0) AS unmapped, count(*) FILTER (seen.person_id IS NULL) AS unobserved
    FROM cdm_judged AS judged LEFT JOIN cdm_observed AS seen
        ON judged.person_id = seen.person_id AND judged.start_date BETWEEN seen.start_date AND seen.end_date
    GROUP BY fault
)
SELECT fault, held::BIGINT FROM totals WHERE fault IS NOT NULL
UNION ALL
SELECT $unobserved, unobserved FROM totals WHERE fault IS NULL
UNION ALL
UNPIVOT (
    SELECT repeats::BIGINT AS "rows that repeat another's person, code and dates, counted once",
        unmapped AS "rows with concept 0"
    FROM totals WHERE fault IS NULL
) ON COLUMNS(*);

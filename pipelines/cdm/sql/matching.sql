-- step: cdm_items
SELECT unnest(from_json($items, '[{
    "item": "INTEGER", "name": "VARCHAR", "domain": "VARCHAR", "settings": ["VARCHAR"],
    "concept_id": "BIGINT", "code": "VARCHAR"
}]'), recursive := true);

-- step: cdm_item_concepts
SELECT item, concept_id FROM cdm_items WHERE domain = 'cohort';

-- step: add_descendants
INSERT INTO cdm_item_concepts
SELECT item, below.concept_id FROM cdm_items JOIN cdm_descendants AS below ON ancestor_id = cdm_items.concept_id
WHERE domain != 'cohort' AND below.concept_id != 0;

-- step: cdm_chosen
FROM cdm_items WHERE item IN (SELECT unnest(from_json($items, '["INTEGER"]')));

-- step: cdm_wanted
SELECT item, concept_id, if($by_source_concept, concept_id, NULL) AS source_concept_id, NULL::VARCHAR AS source_value
FROM cdm_item_concepts SEMI JOIN cdm_chosen USING (item);

-- step: cdm_source_codes
FROM cdm_stored;

-- step: want_codes
-- Each distinct code is cut to each length of prefix in use, so that prefixes too are matched by equality.
INSERT INTO cdm_wanted BY NAME
WITH held AS (
    SELECT DISTINCT source_value, NULL::BIGINT AS source_concept_id, bare_code(source_value) AS code FROM cdm_source_codes
    UNION ALL
    SELECT NULL, concept_id, bare_code(code) FROM cdm_concept WHERE concept_id != 0
), patterns AS (
    SELECT item, bare_code(rtrim(code, '*')) AS stem, if(code LIKE '%*', length(stem), 1000) AS width
    FROM cdm_chosen WHERE code IS NOT NULL
), stems AS (
    SELECT *, left(code, width) AS stem FROM held, (SELECT DISTINCT width FROM patterns)
)
SELECT item, source_value, source_concept_id FROM stems JOIN patterns USING (stem, width);

-- step: unplaced
CREATE OR REPLACE VIEW cdm_placed AS SELECT *, NULL::VARCHAR AS setting FROM cdm_rows;

-- step: cdm_candidates
SELECT *, count(*) AS copies FROM cdm_placed GROUP BY ALL;

-- step: candidate_findings
UNPIVOT (
    SELECT sum(copies - 1)::BIGINT AS "rows that repeat another's person, code and dates, counted once",
        count(*) FILTER (coalesce(concept_id, 0) = 0) AS "rows with concept 0, kept for their source code",
        count(*) FILTER ($placed AND setting IS NULL) AS "rows with no care setting, taken as outpatient"
    FROM cdm_candidates
) ON COLUMNS(*);

-- step: add_matches
INSERT INTO cdm_matches BY NAME
SELECT item, $from_era AS from_era, COLUMNS('^(person_id|concept_id|source_value|start_date|end_date)$')
FROM cdm_hits JOIN (SELECT item, settings FROM cdm_chosen) USING (item)
WHERE len(settings) = 0 OR list_contains(settings, coalesce(setting, 'outpatient'));

-- step: matched_items
SELECT DISTINCT item FROM cdm_matches;

-- step: add_concepts_of_codes
INSERT INTO cdm_item_concepts
SELECT item, cdm_stored.concept_id FROM cdm_stored JOIN cdm_wanted USING (source_value)
UNION SELECT item, cdm_stored.concept_id FROM cdm_stored JOIN cdm_wanted USING (source_concept_id);

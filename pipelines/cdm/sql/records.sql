-- step: cdm_records
SELECT DISTINCT name, person_id, start_date, end_date FROM cdm_matches JOIN cdm_items USING (item);

-- step: cdm_given_eras
SELECT DISTINCT person_id, concept_id AS drug, start_date, end_date FROM cdm_rows WHERE concept_id != 0;

-- step: given_era_findings
UNPIVOT (
    SELECT count(*) FILTER (coalesce(concept_id, 0) = 0) AS "rows with concept 0, left out of the drug eras",
        count(*) FILTER (concept_id != 0) - (SELECT count(*) FROM cdm_given_eras)
            AS "rows that repeat another's person, code and dates, counted once"
    FROM cdm_rows
) ON COLUMNS(*);

-- step: unmapped_exposures
SELECT 'rows with concept 0, left out of the drug eras', count(*) FROM cdm_rows WHERE coalesce(concept_id, 0) = 0;

-- step: cdm_built_eras
WITH fills AS (SELECT person_id, drug AS strand, start_date, end_date FROM cdm_rows JOIN cdm_ingredients USING (concept_id))
SELECT person_id, strand AS drug, start_date, end_date FROM chained('fills', $gap);

-- step: drug_matches
-- `named` is the ingredient for which a fill was matched, and is null for a fill matched as a product or by its code.
CREATE OR REPLACE VIEW cdm_drug_matches AS
WITH named_ingredients AS (
    SELECT item, cdm_ingredients.concept_id, drug AS named
    FROM cdm_ingredients JOIN cdm_item_concepts ON drug = cdm_item_concepts.concept_id
)
SELECT name, domain, domain = 'drug' AND NOT from_era AS is_fill, cdm_matches.*, named
FROM cdm_matches JOIN (SELECT item, name, domain FROM cdm_items) USING (item)
LEFT JOIN named_ingredients USING (item, concept_id);

-- step: cdm_exposure_eras
WITH fills AS (SELECT *, {name: name, named: named} AS strand FROM cdm_drug_matches WHERE is_fill)
SELECT strand.name, person_id, start_date, end_date FROM chained('fills', $gap)
UNION SELECT name, person_id, start_date, end_date FROM cdm_drug_matches WHERE NOT is_fill;

-- step: cdm_chosen_eras
WITH fills AS (
    SELECT person_id, coalesce(named, drug) AS strand, start_date, end_date
    FROM cdm_drug_matches JOIN cdm_ingredients USING (concept_id) WHERE is_fill
)
SELECT person_id, strand AS drug, start_date, end_date FROM chained('fills', $gap)
UNION SELECT person_id, concept_id, start_date, end_date FROM cdm_drug_matches WHERE from_era;

-- step: ingredients_of_sets
-- An ingredient's descendants include combinations, whose other ingredients it does not stand for.
WITH reached AS (
    SELECT item, drug, is_ingredient, (item, drug) IN (SELECT (item, concept_id) FROM cdm_item_concepts) AS is_below
    FROM cdm_item_concepts JOIN cdm_ingredients USING (concept_id)
    WHERE drug NOT IN (SELECT concept_id FROM cdm_described WHERE standing = 'classification' AND concept_id != 0)
), meant AS (
    SELECT name, drug FROM reached JOIN cdm_items USING (item) WHERE domain = 'drug'
    QUALIFY code IS NOT NULL OR is_below OR NOT bool_or(is_below AND is_ingredient) OVER (PARTITION BY item)
)
SELECT name, list(DISTINCT drug ORDER BY drug) FROM meant GROUP BY name;

-- step: code_findings
UNPIVOT (
    SELECT count(bare_code(source_value)) AS "rows with concept 0, kept for their source code",
        count(*) - count(bare_code(source_value)) AS "rows with no concept and no source code, dropped"
    FROM cdm_rows WHERE coalesce(concept_id, 0) = 0
) ON COLUMNS(*);

-- step: cdm_codes
-- A source value is a code if it is short, has a digit and has no space.
WITH spellings AS (
    SELECT source_value, bare_code(source_value) AS bare,
        regexp_full_match(bare, '\S{1,20}') AND regexp_matches(bare, '\d') AS is_code
    FROM (SELECT DISTINCT source_value FROM cdm_rows)
)
SELECT person_id, start_date AS date, if(is_code, bare, coalesce(nullif(concept_id, 0)::VARCHAR, bare)) AS code,
    coalesce(concept_id, 0) AS concept_id, coalesce(setting, 'outpatient') AS setting
FROM cdm_placed LEFT JOIN spellings USING (source_value) WHERE code IS NOT NULL;

-- step: cdm_drug_codes
SELECT person_id, start_date AS date, coalesce(drug::VARCHAR, bare_code(source_value)) AS code,
    coalesce(drug, 0) AS concept_id, 'outpatient' AS setting
FROM cdm_rows LEFT JOIN cdm_ingredients USING (concept_id) WHERE code IS NOT NULL;

-- step: cdm_no_codes
SELECT person_id, NULL::DATE AS date, NULL::VARCHAR AS code, NULL::BIGINT AS concept_id, NULL::VARCHAR AS setting
FROM cdm_stored;

-- step: cdm_ids
SELECT DISTINCT unnest(from_json($ids, '["BIGINT"]')) AS concept_id;

-- step: described
-- CDM v4 numbers its vocabularies, and has no domains.
CREATE OR REPLACE VIEW cdm_described AS
WITH named AS (
    SELECT * REPLACE (CASE vocabulary
        WHEN '1' THEN 'SNOMED' WHEN '2' THEN 'ICD9CM' WHEN '3' THEN 'ICD9Proc' WHEN '4' THEN 'CPT4' WHEN '5' THEN 'HCPCS'
        WHEN '8' THEN 'RxNorm' WHEN '9' THEN 'NDC' WHEN '21' THEN 'ATC' ELSE vocabulary
    END AS vocabulary)
    FROM cdm_concept
)
SELECT concept_id, trim(name) AS name, vocabulary, class, code, CASE
    WHEN domain IS NOT NULL THEN lower(domain)
    WHEN vocabulary IN ('RxNorm', 'RxNorm Extension', 'NDC', 'ATC') THEN 'drug'
    WHEN vocabulary IN ('ICD9Proc', 'CPT4', 'HCPCS') OR lower(class) = 'procedure' THEN 'procedure'
    WHEN vocabulary = 'ICD9CM' OR lower(class) = 'clinical finding' THEN 'condition'
END AS domain,
CASE
    WHEN standard = 'C' OR vocabulary = 'ATC' THEN 'classification'
    WHEN standard = 'S' OR level > 0 THEN 'standard'
    ELSE 'source'
END::ENUM ('standard', 'classification', 'source') AS standing
FROM named;

-- step: names
SELECT concept_id, min(trim(name)) FROM cdm_concept WHERE name IS NOT NULL GROUP BY concept_id ORDER BY concept_id;

-- step: cdm_names
SELECT unnest(from_json($names, '["VARCHAR"]')) AS given;

-- step: look_up_names
WITH found AS (
    SELECT given, concept_id, name, if(domain IN ('condition', 'drug', 'procedure'), domain, NULL) AS own, standing
    FROM cdm_described JOIN cdm_names ON lower(name) = lower(given)
)
SELECT DISTINCT given, concept_id, name, own FROM found
QUALIFY rank() OVER (PARTITION BY given ORDER BY own IS NULL, standing) = 1
ORDER BY ALL;

-- step: look_up_ids
SELECT concept_id, min(name), min(domain) FILTER (domain IN ('condition', 'drug', 'procedure'))
FROM cdm_ids LEFT JOIN cdm_described USING (concept_id) GROUP BY concept_id;

-- step: near_names
SELECT name FROM cdm_described WHERE name IS NOT NULL GROUP BY name
ORDER BY jaro_winkler_similarity(lower(name), lower($name)) DESC, name LIMIT 3;

-- step: cdm_descendants
SELECT ancestor_id, concept_id FROM cdm_ancestry UNION SELECT concept_id, concept_id FROM cdm_ids;

-- step: children
SELECT DISTINCT concept_id FROM cdm_ancestry WHERE steps = 1 ORDER BY concept_id;

-- step: cdm_ancestors
SELECT ancestor_id, concept_id FROM cdm_ancestry UNION SELECT concept_id, concept_id FROM cdm_ids;

-- step: cdm_ingredients
WITH ingredients AS (
    SELECT concept_id AS ancestor_id FROM cdm_described
    WHERE lower(class) = 'ingredient' AND vocabulary IN ('RxNorm', 'RxNorm Extension')
)
SELECT concept_id, coalesce(ancestor_id, concept_id) AS drug, ancestor_id IS NOT NULL AS is_ingredient
FROM cdm_ids LEFT JOIN (FROM cdm_ancestors SEMI JOIN ingredients USING (ancestor_id)) USING (concept_id)
WHERE concept_id != 0;

-- step: cdm_atc_classes
-- ATC also reaches an ingredient through the combinations that hold it. Where a fifth-level class bears the
-- ingredient's own name, only the classes above such ones count.
WITH classes AS (
    SELECT cdm_ancestors.concept_id AS drug, upper(code) AS code, name
    FROM cdm_ancestors JOIN cdm_described ON cdm_described.concept_id = ancestor_id WHERE vocabulary = 'ATC'
), own_names AS (
    SELECT concept_id AS drug, lower(name) AS own_name FROM cdm_described
), own_classes AS (
    SELECT drug, code FROM classes JOIN own_names USING (drug)
    WHERE length(code) = 7 AND lower(trim(split_part(name, ';', 1))) = own_name
)
SELECT drug, code, min(name) AS name FROM classes
WHERE length(code) = $length AND (
    drug NOT IN (SELECT drug FROM own_classes) OR (drug, code) IN (SELECT (drug, left(code, $length)) FROM own_classes)
)
GROUP BY drug, code;

-- step: atc_figures
SELECT count(*), count(*) FILTER (classes = 0), count(*) FILTER (classes > 1), coalesce(max(classes), 0)
FROM (SELECT count(code) AS classes FROM cdm_ids LEFT JOIN cdm_atc_classes ON drug = concept_id GROUP BY concept_id);

-- step: cdm_found
SELECT concept_id, name, domain, vocabulary, class, code, standing = 'standard' AS standard
FROM cdm_described
WHERE list_bool_and([contains(lower(name), word) FOR word IN string_split(lower($words), ' ')])
    OR bare_code(code) = bare_code($words) OR concept_id::VARCHAR = $words
ORDER BY lower(name) != lower($words), standing, length(name), name, concept_id
LIMIT $limit;

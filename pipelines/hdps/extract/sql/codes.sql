-- step: baseline_codes
-- `dimension` is a place among the study's. Records of a patient that share an `occasion`, such as a day, count once.
CREATE TABLE baseline_codes (patient INTEGER, dimension UTINYINT, code VARCHAR, concept_id BIGINT, occasion INTEGER);

-- step: codes
SELECT (row_number() OVER (ORDER BY dimension, code) - 1)::INTEGER AS number, dimension, code,
    coalesce(min(nullif(concept_id, 0)), 0) AS concept_id
FROM baseline_codes GROUP BY dimension, code ORDER BY number;

-- step: write_records
COPY (
    SELECT patient, occasion, number AS code FROM baseline_codes JOIN codes USING (dimension, code) ORDER BY ALL
) TO $path (FORMAT parquet);

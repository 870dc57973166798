-- step: repeated_id
SELECT min(given_id) FROM cohort GROUP BY person_id HAVING count(*) > 1 ORDER BY 1 LIMIT 1;

-- step: patients
SELECT *, md5_number_lower(person_id) AS id_hash FROM cohort ORDER BY patient;

-- step: placed
SELECT patient, bare_code(code) AS code FROM listed LEFT JOIN cohort USING (person_id);

-- step: dropped
SELECT count(*) FILTER (patient IS NULL), count(*) FILTER (patient IS NOT NULL AND code IS NULL), count(*) FROM placed;

-- step: add_baseline_codes
INSERT INTO baseline_codes
SELECT patient, $dimension, code, 0, row_number() OVER (PARTITION BY patient ORDER BY code)
FROM placed WHERE patient IS NOT NULL AND code IS NOT NULL;

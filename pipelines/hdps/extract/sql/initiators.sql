-- step: users
SELECT DISTINCT person_id FROM drug_fills WHERE name != 'washout';

-- step: starts
-- Each day with a fill of either arm. `reach` is 1 with a whole baseline observed, and 2 if that has no fill either.
WITH days AS (
    SELECT person_id, start_date AS index_date, bool_or(name = 'treatment') AS treated,
        bool_or(name = 'comparator') AS compared,
        lag(start_date) OVER (PARTITION BY person_id ORDER BY start_date) AS previous
    FROM drug_fills GROUP BY person_id, start_date
)
SELECT days.person_id, index_date, treated, compared, least(end_date - index_date, $follow_up)::INTEGER AS seen_days,
    CASE WHEN index_date - start_date < $baseline THEN 0 WHEN index_date - previous <= $baseline THEN 1 ELSE 2 END
        AS reach
FROM days JOIN observed ON days.person_id = observed.person_id AND index_date BETWEEN start_date AND end_date
WHERE treated OR compared;

-- step: starters
-- Someone with no index date keeps their nearest miss, so that they count in one period's attrition.
SELECT DISTINCT ON (person_id) * FROM starts ORDER BY person_id, reach DESC, index_date;

-- step: findings
-- For each named set: whether the baseline has a record of it, and the first day of follow-up that has one.
SELECT name, person_id, bool_or(start_date < index_date) AS at_baseline,
    min(start_date - index_date) FILTER (start_date > index_date) AS event_day
FROM code_set_records JOIN starters USING (person_id)
WHERE start_date - index_date BETWEEN -$baseline AND seen_days AND reach = 2
GROUP BY name, person_id;

-- step: screened
-- `passed` counts the criteria that a person meets before the first that they fail; it is null if they fail none.
WITH histories AS (SELECT person_id, list(name) AS history FROM findings WHERE at_baseline GROUP BY person_id)
SELECT person_id, index_date, treated, seen_days, sex, race,
    year(index_date) - year(birth_date)
        - (100 * month(index_date) + day(index_date) < 100 * month(birth_date) + day(birth_date))::INTEGER AS age,
    CASE WHEN reach < 2 THEN reach
        WHEN treated AND compared THEN 2
        WHEN age IS NULL OR age NOT BETWEEN $youngest AND $oldest THEN 3
        ELSE 3 + list_position(list_transform(
            $criteria::VARCHAR[], lambda name, n: coalesce(list_contains(history, name), false) = (n <= $required)
        ), false)
    END AS passed
FROM starters LEFT JOIN people USING (person_id) LEFT JOIN histories USING (person_id);

-- step: cohort
WITH spans AS (SELECT unnest($firsts::DATE[]) AS first_day, unnest($lasts::DATE[]) AS last_day)
SELECT (row_number() OVER (ORDER BY person_id) - 1)::INTEGER AS patient, *
FROM screened SEMI JOIN spans ON index_date BETWEEN first_day AND last_day WHERE passed IS NULL;

-- step: passed
SELECT passed, count(*) FROM screened WHERE index_date BETWEEN $first AND $last GROUP BY passed;

-- step: patients
SELECT person_id, md5_number_lower(person_id::VARCHAR) AS id_hash, index_date, treated, seen_days, age::DOUBLE AS age, sex,
    year(index_date)::VARCHAR AS index_year, race::VARCHAR AS race
FROM cohort ORDER BY patient;

-- step: found
SELECT patient, at_baseline, coalesce(event_day, 0) AS event_day
FROM findings JOIN cohort USING (person_id) WHERE name = $name;

-- step: batch
SELECT patient, person_id, index_date FROM cohort WHERE patient >= $first AND patient < $first + $size;

-- step: add_baseline_codes
INSERT INTO baseline_codes
WITH placed AS (
    SELECT patient, if(setting = 'inpatient', $inpatient, $outpatient) AS dimension, code, concept_id,
        index_date - date AS occasion
    FROM coded JOIN batch USING (person_id)
)
SELECT patient, dimension, code, concept_id, occasion FROM placed
WHERE occasion BETWEEN 1 AND $baseline AND dimension IS NOT NULL AND concept_id NOT IN $own_drugs::BIGINT[];

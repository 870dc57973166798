-- step: sources
-- An aggregated outcome draws on the records of several.
SELECT unnest(source) FROM (SELECT unnest(from_json($sources, '[{"outcome": "VARCHAR", "name": "VARCHAR"}]')) AS source);

-- step: recorded
SELECT DISTINCT person_id FROM records;

-- step: record_days
SELECT DISTINCT outcome, person_id, start_date AS date FROM records JOIN sources USING (name);

-- step: events
-- All of a person's records are chained, observed or not, so that the tail of an earlier episode is no new event.
FROM record_days
QUALIFY coalesce(date - lag(date) OVER (PARTITION BY outcome, person_id ORDER BY date) > $gap, true);

-- step: first_events
CREATE OR REPLACE TABLE events AS SELECT outcome, person_id, min(date) AS date FROM events GROUP BY ALL;

-- step: at_risk
SELECT *, end_date AS observation_end_date FROM observed;

-- step: after_naive_days
CREATE OR REPLACE TABLE allowed AS SELECT person_id, start_date + $days::INTEGER AS start_date, end_date FROM observed;

-- step: of_sex
CREATE OR REPLACE TABLE allowed AS
SELECT person_id, DATE '0001-01-01' AS start_date, DATE '9999-12-31' AS end_date FROM persons WHERE sex = $sex;

-- step: any_without_birth
SELECT 1 FROM persons WHERE birth_date IS NULL LIMIT 1;

-- step: of_age
CREATE OR REPLACE TABLE allowed AS
WITH born AS (SELECT person_id, date_trunc('month', birth_date) AS month, day(birth_date) - 1 AS days FROM persons)
SELECT person_id,
    (month + to_years($youngest::INTEGER))::DATE + days::INTEGER AS start_date,
    (month + to_years($oldest::INTEGER + 1))::DATE + days::INTEGER - 1 AS end_date
FROM born WHERE month IS NOT NULL;

-- step: in_study_periods
CREATE OR REPLACE TABLE allowed AS
WITH given AS (
    SELECT person_id, 0 AS strand, unnest($first::DATE[]) AS start_date, unnest($last::DATE[]) AS end_date FROM recorded
)
SELECT person_id, start_date, end_date FROM chained('given', 0);

-- step: in_indication
CREATE OR REPLACE TABLE allowed AS
WITH spans AS (
    SELECT person_id, 0 AS strand, start_date, if(name = $cohorts, end_date, DATE '9999-12-31') AS end_date FROM indicated
)
SELECT person_id, start_date, end_date FROM chained('spans', 1);

-- step: restrict
CREATE OR REPLACE TABLE at_risk AS
SELECT person_id, greatest(seen.start_date, allowed.start_date) AS start_date,
    least(seen.end_date, allowed.end_date) AS end_date, observation_end_date
FROM at_risk AS seen JOIN allowed USING (person_id)
WHERE greatest(seen.start_date, allowed.start_date) <= least(seen.end_date, allowed.end_date);

-- step: events_at_risk
CREATE OR REPLACE TABLE events AS
FROM events SEMI JOIN at_risk ON events.person_id = at_risk.person_id AND date BETWEEN start_date AND end_date;

-- step: hospital_days
WITH later_days AS (
    SELECT person_id, 0 AS strand, start_date + 1 AS start_date, end_date FROM stays WHERE end_date > start_date
)
SELECT person_id, start_date, end_date FROM chained('later_days', 1);

-- step: no_hospital_days
CREATE TABLE hospital_days AS SELECT person_id, start_date, end_date FROM observed LIMIT 0;

-- step: events_out_of_hospital
CREATE OR REPLACE TABLE events AS
FROM events ANTI JOIN hospital_days AS stay ON events.person_id = stay.person_id AND date BETWEEN start_date AND end_date;

-- step: no_persons
CREATE TABLE persons AS SELECT person_id, NULL::DATE AS birth_date FROM recorded LIMIT 0;

-- step: tally
SELECT outcome, count(DISTINCT person_id), count(*) FROM query_table($rows) GROUP BY outcome;

-- step: periods
WITH held AS (
    FROM at_risk SEMI JOIN events ON events.person_id = at_risk.person_id AND date BETWEEN start_date AND end_date
)
SELECT (row_number() OVER in_order - 1)::INTEGER AS period, (dense_rank() OVER (ORDER BY person_id) - 1)::INTEGER AS person,
    person_id, start_date, end_date, observation_end_date,
    end_date < observation_end_date OR end_date >= $end_of_data::DATE AS administrative_end, birth_date
FROM held LEFT JOIN persons USING (person_id)
WINDOW in_order AS (ORDER BY person_id, start_date)
ORDER BY period;

-- step: all_periods
FROM periods ORDER BY period;

-- step: events_by_period
SELECT outcome, period, date FROM events JOIN periods USING (person_id)
WHERE date BETWEEN start_date AND end_date ORDER BY ALL;

-- step: days_left_out
SELECT period, greatest(stay.start_date, periods.start_date) AS start_date, least(stay.end_date, periods.end_date) AS end_date
FROM hospital_days AS stay JOIN periods USING (person_id)
WHERE stay.start_date <= periods.end_date AND periods.start_date <= stay.end_date ORDER BY ALL;

-- step: periods
SELECT period, person_id, start_date AS opens, end_date AS closes FROM read_parquet($path) WHERE person BETWEEN $first AND $last;

-- step: people
SELECT DISTINCT person_id FROM periods;

-- step: left_out
FROM read_parquet($path) SEMI JOIN periods USING (period);

-- step: cuts
-- The first day of each constant era, and the day after each period.
SELECT period, unnest([opens, closes + 1]) AS date FROM periods
UNION ALL SELECT period, unnest([start_date, end_date + 1]) FROM left_out;

-- step: eras_of_drugs
CREATE OR REPLACE VIEW eras AS SELECT person_id, drug AS term, start_date, end_date FROM drug_eras;

-- step: leave_drugs
DELETE FROM drug_eras WHERE drug IN (SELECT unnest($ingredients::BIGINT[]));

-- step: eras_of_exposure
CREATE OR REPLACE TABLE exposed AS
SELECT person_id, $number::BIGINT AS term, start_date, end_date FROM exposure_eras WHERE name = $name
QUALIFY NOT $first_only OR row_number() OVER (PARTITION BY person_id ORDER BY start_date, end_date DESC) = 1;

-- step: use_exposure
CREATE OR REPLACE VIEW eras AS FROM exposed;

-- step: laid
-- A window is laid on the whole era and then cut to the period, so a dose just before entry still counts.
-- It also starts after the term's earlier windows end, so that no day counts twice.
WITH placed AS (
    SELECT period, term, opens, closes, start_date, end_date,
        if($first_anchor = 'start', start_date, end_date) AS anchor,
        anchor + $first_offset::INTEGER AS first_day,
        if($last_anchor = 'start', start_date, end_date) + $last_offset::INTEGER AS last_day
    FROM eras JOIN periods USING (person_id)
    WHERE least(first_day, start_date - $probe_days::INTEGER) <= closes AND greatest(last_day, start_date) >= opens
)
SELECT period::INTEGER AS period, term,
    greatest(first_day, opens, 1 + max(last_day) OVER by_anchor) AS first_day, least(last_day, closes) AS last_day,
    greatest(start_date - $probe_days::INTEGER, opens, lag(start_date) OVER by_start) AS first_before,
    least(start_date - 1, closes) AS last_before,
    if(start_date BETWEEN opens AND closes AND start_date IS DISTINCT FROM lag(start_date) OVER by_start, start_date, NULL) AS day_0,
    placed.first_day > placed.last_day AND start_date BETWEEN opens AND closes AS too_short
FROM placed
WINDOW by_anchor AS (PARTITION BY period, term ORDER BY anchor, end_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    by_start AS (PARTITION BY period, term ORDER BY start_date, end_date)
ORDER BY period, term, start_date, end_date;

-- step: drop_unseen_windows
UPDATE laid SET last_day = first_day - 1 FROM left_out
WHERE laid.period = left_out.period AND first_day >= start_date AND last_day <= end_date;

-- step: too_short
SELECT count(*) FILTER (too_short) FROM laid;

-- step: risk
SELECT period, term, first_day AS start_date, last_day AS end_date FROM laid WHERE first_day <= last_day;

-- step: before
SELECT period, term, first_before AS start_date, last_before AS end_date FROM laid WHERE first_before <= last_before;

-- step: day_0
SELECT period, term, day_0 AS start_date, day_0 AS end_date FROM laid WHERE day_0 IS NOT NULL;

-- step: add_cuts
INSERT INTO cuts
SELECT period, first_day FROM laid WHERE first_day <= last_day
UNION ALL SELECT period, last_day + 1 FROM laid WHERE first_day <= last_day;

-- step: exposed_terms
SELECT DISTINCT term FROM laid WHERE first_day <= last_day;

-- step: constant_eras
WITH by_period AS (SELECT period, list_sort(list(date)) AS dates FROM cuts GROUP BY period ORDER BY period)
FROM (SELECT period, unnest(dates[:-2]) AS start_date, unnest(dates[2:]) - 1 AS end_date FROM by_period)
WHERE start_date <= end_date;

-- step: constant_eras_at_risk
FROM constant_eras ANTI JOIN left_out
    ON constant_eras.period = left_out.period AND constant_eras.start_date BETWEEN left_out.start_date AND left_out.end_date
ORDER BY period, start_date;

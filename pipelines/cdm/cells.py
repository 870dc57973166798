"""SQL that turns a cell's text into an id, a number or a date, or into null when it is not one."""

from rxvigil.pipelines.cdm.connection import literal
from rxvigil.pipelines.cdm.schema import Kind

_PLAIN_DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
    *("%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
DAY_FIRST = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"]
MONTH_FIRST = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"]


def present(cell: str) -> str:
    """Null for the ways in which databases and R export a missing value."""
    return rf"if({cell} IN ('', 'NULL', 'null', 'NA', '\N', 'NaN', 'nan'), NULL, {cell})"


def parsed(cell: str, kind: Kind, date_formats: list[str]) -> str:
    return _date(cell, date_formats) if kind == "date" else _whole_number(cell, leading_zeros=kind == "number")


def _whole_number(cell: str, *, leading_zeros: bool) -> str:
    # A bare cast would round 1.5. pandas writes 7 as 7.0 beside missing values, and R writes 2000000 as 2e+06.
    digits = r"\d+" if leading_zeros else r"(0|[1-9]\d*)"
    spellings = rf"-?{digits}(\.0+)?|[1-9](\.\d{{1,3}})?e\+(0[5-9]|1[0-4])"
    number = f"try_cast({cell} AS BIGINT)"
    return f"""CASE WHEN {number}::VARCHAR = {cell} THEN {number}
        WHEN regexp_full_match({cell}, '{spellings}') THEN {number} END"""


def _date(cell: str, formats: list[str]) -> str:
    # The time and its zone are cut off unread, so that no day can shift.
    day = rf"regexp_replace({cell}, '[ T:]\d\d?:\d\d[-+:.\d AMPUTCZ]*$', '')"
    date = f"try_strptime({day}, [{', '.join(map(literal, formats + _PLAIN_DATES))}])::DATE"
    # strptime would take 07/05/09 for the year 7, and 200975 for 5 July.
    doubtful = rf"regexp_full_match({cell}, '\d{{1,{5 if formats else 7}}}')"
    iso = f"{cell} LIKE '____-__-__'" if not any(form.startswith("%Y-%d") for form in formats) else "false"
    return f"""CASE WHEN {iso} THEN try_cast({cell} AS DATE)
        WHEN NOT {doubtful} AND year({date}) BETWEEN 1000 AND 9999 THEN {date} END"""

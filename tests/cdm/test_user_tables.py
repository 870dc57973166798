import duckdb
import pytest

from rxvigil.pipelines.cdm.connection import connect
from rxvigil.pipelines.cdm.files import read_code_map, read_table
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.resources import Resources


@pytest.fixture
def db(tmp_path):
    with connect(Resources(), tmp_path / "scratch") as db:
        yield db


def saved(folder, text):
    (folder / "table.csv").write_text(text, encoding="utf-8")
    return folder / "table.csv"


def test_columns_come_as_text_under_the_names_asked_for(db, tmp_path):
    file = saved(tmp_path, 'Patients\n\nNote;ID;Age Group\n"two\nlines";007; 20-49\n;;\nx;8;\n')
    files = read_table(db, file, "patients", ["age_group", "id"])
    assert db.execute("SELECT id, age_group FROM patients ORDER BY id").fetchall() == [("007", "20-49"), ("8", None)]
    assert files.place("id", "8") == f"{file}, column id, line 7"
    assert files.place("age_group", None) == f"{file}, column age_group, line 7"


def test_a_cell_may_equal_the_name_of_its_column(db, tmp_path):
    read_table(db, saved(tmp_path, "id,asthma\n1,asthma\n"), "patients", ["id", "asthma"])
    assert db.execute("FROM patients").fetchall() == [("1", "asthma")]


def test_parquet_reads_as_text_too(db, tmp_path):
    file = tmp_path / "table.parquet"
    duckdb.sql('SELECT unnest([5, 6]) AS "ID", \'x\' AS "Age Group"').write_parquet(str(file))
    files = read_table(db, file, "patients", ["id", "age_group"])
    assert db.execute("FROM patients ORDER BY id").fetchall() == [("5", "x"), ("6", "x")]
    assert files.place("id", "6") == f"{file}, column id, row 2"
    assert files.place("age_group", "x") == f"{file}, column age_group, row 1"


def test_cells_in_single_quotes(db, tmp_path):
    file = saved(tmp_path, "'CODE','LVL 1','LABEL'\n'0100 ','1.1',\"Infection, 'bacterial'\"\n'V1   ',' ',\" \"\n")
    read_table(db, file, "ccs", ["code", "lvl 1", "label"])
    assert db.execute("FROM ccs ORDER BY 1").fetchall() == [
        ("0100", "1.1", "Infection, 'bacterial'"),
        ("V1", None, None),
    ]


def test_a_missing_file_or_column_is_named(db, tmp_path):
    with pytest.raises(DataError, match="no column treatmnt; the nearest is treatment"):
        read_table(db, saved(tmp_path, "id,treatment\n1,0\n"), "patients", ["id", "treatmnt"])
    with pytest.raises(DataError, match=r"absent.csv cannot be read"):
        read_table(db, tmp_path / "absent.csv", "patients", ["id"])


@pytest.mark.parametrize(
    "text",
    [
        'icd9,class\n042,HIV\n531.0,"Ulcer, gastric"\n042,HIV\n999,\n',
        "My map, 2015\n\nICD9;Class\n042;HIV\n531.0;Ulcer, gastric\n",
        "note\tgroup\tcode\n\tHIV\t042\n\tUlcer, gastric\t531.0\n",
    ],
)
def test_code_maps(tmp_path, text):
    assert read_code_map(saved(tmp_path, text)) == [("042", "HIV"), ("531.0", "Ulcer, gastric")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("042,HIV\n531,Ulcer\n", "no header row"),
        ("warfarin,blood\nheparin,blood\n", "no header row"),
        ("class,icd9\nUlcer,531\nUlcer,532\n", "Put the codes first"),
        ("a,b,c\n1,2,3\n", "two columns"),
        ("code,group\n", "maps no code"),
    ],
)
def test_a_doubtful_code_map_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read_code_map(saved(tmp_path, text))

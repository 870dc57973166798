"""A throwaway PostgreSQL server on loopback, and a way to load a CDM into it."""

import os
import secrets
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest

from rxvigil.pipelines.cdm.folder import is_parquet, table_files
from rxvigil.pipelines.cdm.schema import VOCABULARY_TABLES

SCHEMAS = {"cdm": "claims", "vocabulary": "vocab", "cohort": "results"}


def server_binaries():
    """The folder of initdb, which Debian keeps off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


@dataclass(frozen=True)
class Server:
    """`owner` makes the tables. `reader` may only read them. Both have the one password."""

    port: int
    password: str
    log: Path

    def url(self, database, user="reader"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, database):
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(self.url(database, f"owner:{self.password}"), autocommit=True)

    def run(self, database, *statements):
        with self.connect(database) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.executescript(statement)

    def load(self, database, folder):
        """Copy a folder's tables into a new database, in three schemas, and give the study keys that read it."""
        self.run("postgres", f'CREATE DATABASE "{database}"')
        self.run(database, *(f"CREATE SCHEMA {schema}" for schema in SCHEMAS.values()))
        used = {}
        with self.connect(database) as connection, connection.cursor() as cursor, duckdb.connect() as db:
            for table, files in table_files(Path(folder)).items():
                paths = [str(file) for file in files]
                rows = db.read_parquet(paths) if is_parquet(files[0]) else db.read_csv(paths, sample_size=-1)
                home = "vocabulary" if table in VOCABULARY_TABLES else "cohort" if table == "cohort" else "cdm"
                used[home] = SCHEMAS[home]
                cursor.adbc_ingest(table, rows.to_arrow_table(), db_schema_name=used[home])
        schemas = ", ".join(SCHEMAS.values())
        self.run(
            database,
            f"GRANT USAGE ON SCHEMA {schemas} TO reader",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA {schemas} TO reader",
        )
        return {"source": self.url(database), "schemas": used}


@contextmanager
def running_server():
    if not (binaries := server_binaries()):
        pytest.skip("PostgreSQL's server is not installed (initdb was not found)")
    pytest.importorskip("adbc_driver_postgresql", reason="the postgresql extra is not installed")
    account = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with TemporaryDirectory(prefix="rxvigil-postgres-") as folder:
        server = Server(_free_port(), secrets.token_hex(12), Path(folder, "log"))
        Path(folder, "password").write_text(server.password)
        if account:
            shutil.chown(folder, account)
            shutil.chown(Path(folder, "password"), account)

        def call(program, *arguments):
            command = [binaries / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=account, check=True, stdout=subprocess.DEVNULL)

        call(
            "initdb",
            "--username=owner",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "--no-locale",
            "-EUTF8",
        )
        options = f"-p {server.port} -h 127.0.0.1 -k '' -c fsync=off"
        call("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            server.run("postgres", f"CREATE ROLE reader LOGIN PASSWORD '{server.password}'")
            yield server
        finally:
            call("pg_ctl", "stop", "--wait", "--mode=immediate")


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

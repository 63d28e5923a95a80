"""Real engines to run exports on. Each takes an Arrow table, and gives rows back as dicts."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, date, datetime
from functools import partial
from getpass import getuser
from pathlib import Path
from signal import SIGINT

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pymysql

DIALECTS_RUN = ["duckdb", "sqlite", "postgres", "mysql"]

# Far from UTC, so that an export which leans on the session's time zone is caught.
SESSION_ZONE = "Pacific/Auckland"

_POSTGRES_TYPES = {
    "float": "real",
    "double": "float8",
    "int64": "bigint",
    "int16": "smallint",
    "string": "text",
    "bool": "boolean",
    "date32[day]": "date",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=Asia/Kolkata]": "timestamptz",
    "decimal128(12, 3)": "numeric(12, 3)",
}
_MYSQL_TYPES = _POSTGRES_TYPES | {
    "float": "float",
    "double": "double",
    "timestamp[us]": "datetime(6)",
    "timestamp[us, tz=Asia/Kolkata]": "datetime(6)",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cells(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


class Engine:
    """Holds one table, called t."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def rows(self, query):
        cursor = self.connection.execute(query)
        return [
            dict(zip([each[0] for each in cursor.description], row, strict=True)) for row in cursor.fetchall()
        ]

    def holdable(self, table):
        """`table` with NULL for the values that this engine has no way to store."""
        return table

    def load(self, table):
        table = table.append_column("place", pa.array(range(len(table)), pa.int64()))
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.create(table)
        return self

    def classify(self, rules):
        query = f"SELECT {rules.to_sql(self.dialect)} AS answer FROM t ORDER BY place"
        return [row["answer"] for row in self.rows(query)]


class DuckDB(Engine):
    def create(self, table):
        self.connection.from_arrow(table).create("t")


class SQLite(Engine):
    def create(self, table):
        columns = (f"{quoted(field.name)} {self.affinity(field.type)}" for field in table.schema)
        self.connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        rows = [[self.stored(cell, place) for cell in row] for place, row in enumerate(cells(table))]
        self.connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})", rows)

    @staticmethod
    def affinity(dtype):
        if pa.types.is_string(dtype) or pa.types.is_temporal(dtype):
            return "TEXT"
        return "INTEGER" if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype) else "REAL"

    @staticmethod
    def stored(cell, place):
        """Dates are text, in each of the two usual spellings."""
        if isinstance(cell, date):
            return cell.isoformat(" T"[place % 2]) if isinstance(cell, datetime) else cell.isoformat()
        return cell if isinstance(cell, str | int | None) else float(cell)


class PostgreSQL(Engine):
    def create(self, table):
        columns = (f"{quoted(field.name)} {_POSTGRES_TYPES[str(field.type)]}" for field in table.schema)
        self.connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in cells(table):
                copy.write_row(row)


class MySQL(Engine):
    """MariaDB, which is what Debian has. It holds no infinities, so see `holdable`. Its session is in UTC."""

    def create(self, table):
        names = ("`" + name.replace("`", "``") + "`" for name in table.column_names)
        columns = (
            f"{name} {_MYSQL_TYPES[str(dtype)]}"
            for name, dtype in zip(names, table.schema.types, strict=True)
        )
        self.connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        rows = [list(map(self.stored, row)) for row in cells(table)]
        self.connection.cursor.executemany(
            f"INSERT INTO t VALUES ({', '.join(['%s'] * table.num_columns)})", rows
        )

    @staticmethod
    def stored(cell):
        if isinstance(cell, datetime) and cell.tzinfo:
            return cell.astimezone(UTC)
        return None if cell != cell else cell

    def holdable(self, table):
        columns = [
            pc.if_else(pc.is_inf(column), None, column) if pa.types.is_floating(column.type) else column
            for column in table.columns
        ]
        return pa.table(columns, names=table.column_names)


class _MariaDBConnection:
    def __init__(self, cursor):
        self.cursor = cursor

    def execute(self, query):
        # It has another name for the collation, and no offsets. In a UTC session, this one changes nothing.
        self.cursor.execute(query.replace("utf8mb4_0900_bin", "utf8mb4_nopad_bin").replace("+00:00'", "'"))
        return self.cursor


class _Engines(dict):
    """By dialect. Each is started when it is first asked for."""

    def __init__(self, stack):
        self._stack = stack

    def __missing__(self, dialect):
        kind, start = {
            "duckdb": (DuckDB, duckdb.connect),
            "sqlite": (SQLite, lambda: closing(sqlite3.connect(":memory:"))),
            "postgres": (PostgreSQL, _postgres),
            "mysql": (MySQL, _mariadb),
        }[dialect]
        connection = self._stack.enter_context(start())
        if dialect in ("duckdb", "postgres"):
            connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
        return self.setdefault(dialect, kind(dialect, connection))


@contextmanager
def all_engines():
    with ExitStack() as stack:
        yield _Engines(stack)


@contextmanager
def _mariadb():
    """A throwaway server on a socket in a private folder, with no TCP port."""
    found = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    assert found, "These tests need MariaDB: apt-get install mariadb-server-core, or put mariadbd on PATH."
    with tempfile.TemporaryDirectory(prefix="luckybox-my-") as folder:
        socket = f"{folder}/socket"
        options = ["--no-defaults", f"--datadir={folder}", f"--socket={socket}", f"--tmpdir={folder}"]
        options += [
            "--skip-networking",
            "--skip-grant-tables",
            "--skip-innodb",
            "--default-storage-engine=MyISAM",
        ]
        options += ["--character-set-server=utf8mb4", "--default-time-zone=+00:00", f"--user={getuser()}"]
        with subprocess.Popen([found, *options], stderr=subprocess.DEVNULL) as server:
            try:
                connect = partial(_connect_mariadb, socket)
                with _once_ready(connect, server) as connection, connection.cursor() as cursor:
                    cursor.execute("CREATE DATABASE tests")
                    cursor.execute("USE tests")
                    yield _MariaDBConnection(cursor)
            finally:
                server.terminate()


def _connect_mariadb(socket):
    Path(socket).stat()  # PyMySQL would leave its own end open
    return pymysql.connect(unix_socket=socket, user="tester", autocommit=True)


@contextmanager
def _postgres():
    """A throwaway server on a socket in a private folder, with no TCP port."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "These tests need PostgreSQL: apt-get install postgresql, or put its initdb on PATH."
    programs = Path(found).resolve().parent
    with tempfile.TemporaryDirectory(prefix="luckybox-pg-") as folder:
        how = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            how |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        setup = ["-U", "tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", "-D", "data", *setup], check=True, **how)
        options = ["-k", folder, "-h", "", "-p", "5432", "-F", "-c", "jit=off"]
        with subprocess.Popen([programs / "postgres", "-D", "data", *options], **how) as server:
            try:
                connect = partial(
                    psycopg.connect, host=folder, port=5432, user="tester", dbname="postgres", autocommit=True
                )
                with _once_ready(connect, server) as connection:
                    yield connection
            finally:
                server.send_signal(SIGINT)


def _once_ready(connect, server):
    deadline = time.monotonic() + 60
    while True:
        try:
            return connect()
        except (psycopg.OperationalError, pymysql.OperationalError, FileNotFoundError):
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)

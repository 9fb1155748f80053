"""PostgreSQL with a cluster of its own."""

import os
import pwd
import signal
import subprocess
import uuid
from pathlib import Path

import psycopg

from tests.support.processes import Server, tool


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # Immediate shutdown: the next start recovers as from a crash.

    def __init__(self):
        super().__init__()
        self.url = f"postgresql+psycopg://pigeonhole@127.0.0.1:{self.port}/postgres"
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.bin = (debian[-1] if debian else Path(tool("initdb"))).parent
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.spawn_options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def database_url(self):
        """The SQLAlchemy URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def command(self):
        data = self.folder / "data"
        if not data.exists():
            options = ["--username=pigeonhole", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
            subprocess.run(
                [self.bin / "initdb", *options, data],
                cwd=self.folder,
                check=True,
                stdout=subprocess.DEVNULL,
                **self.spawn_options,
            )
        return [self.bin / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def ready(self):
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def _connect(self):
        return psycopg.connect(
            host="127.0.0.1", port=self.port, user="pigeonhole", dbname="postgres", autocommit=True
        )

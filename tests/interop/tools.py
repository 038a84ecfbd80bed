"""The stock clients that requirements.txt cannot hold. Each is fetched once, into build/interop."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import rattler

from harness.daemon import ROOT

FOLDER = ROOT / "build" / "interop"
DRIVERS = ROOT / "tests" / "interop" / "drivers"
GO_VERSION = "1.26.3"
NODE_VERSION = "26.10.0"
NODE_POSTGRES_VERSION = "8.23.1"
GRPCURL_VERSION = "1.9.3"
JDBC_VERSION = "18.3.0"
OLD_SQLALCHEMY_VERSION = "1.4.54"
PGJDBC_VERSION = "42.7.15"
PSYCOPG2 = "psycopg2-binary==2.9.13"
DBT = ["dbt-postgres==1.11.0", "dbt-core==1.11.17", "dbt-adapters==1.25.0", PSYCOPG2]
SUPERSET = ["apache-superset==6.1.0", "rich", "cachetools", "flask-caching==2.3.1", PSYCOPG2]


def conda_program(package, version, name):
    prefix = FOLDER / f"{package}-{version}"

    async def install():
        packages = await rattler.solve(
            ["conda-forge"],
            [f"{package}=={version}"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, prefix, show_progress=False)

    if not (program := prefix / "bin" / name).exists():
        asyncio.run(install())
    return program


def grpcurl_program():
    return conda_program("grpcurl", GRPCURL_VERSION, "grpcurl")


def node_program():
    return conda_program("nodejs", NODE_VERSION, "node")


def maven_jar(group, name, version):
    if not (jar := FOLDER / f"{name}-{version}.jar").exists():
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        artifact = f"-Dartifact={group}:{name}:{version}"
        subprocess.run(
            ["mvn", "-B", "-q", goal, artifact, f"-DoutputDirectory={FOLDER}"], check=True
        )
    return jar


def jdbc_driver():
    return maven_jar("org.apache.arrow", "flight-sql-jdbc-driver", JDBC_VERSION)


def pgjdbc_driver():
    return maven_jar("org.postgresql", "postgresql", PGJDBC_VERSION)


def old_sqlalchemy_folder():
    """For $PYTHONPATH. Superset needs this version."""
    if not (folder := FOLDER / f"sqlalchemy-{OLD_SQLALCHEMY_VERSION}").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, folder, f"sqlalchemy=={OLD_SQLALCHEMY_VERSION}"], check=True)
    return folder


def node_modules():
    """For $NODE_PATH."""
    if not (folder := FOLDER / f"node-postgres-{NODE_POSTGRES_VERSION}" / "node_modules").exists():
        npm = [node_program(), node_program().with_name("npm")]
        install = [*npm, "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(
            [*install, "--prefix", folder.parent, f"pg@{NODE_POSTGRES_VERSION}"], check=True
        )
    return folder


def pgx_program():
    """Its go.mod pins pgx. Without optimisation, it and Go's library compile much sooner."""
    program = FOLDER / "pgx"
    go = conda_program("go-nocgo", GO_VERSION, "go")
    build = [go, "build", "-buildvcs=false", "-gcflags=all=-N -l", "-ldflags=-s", "-o", program]
    subprocess.run(build, cwd=DRIVERS / "pgx", env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return program


def own_environment(requirements: list[str]) -> Path:
    """The programs of a virtual environment, for a tool whose pins clash with the others'."""
    folder = FOLDER / requirements[0].replace("==", "-")
    if not (installed := folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *requirements], check=True)
        installed.touch()
    return folder / "bin"


def dbt_program() -> Path:
    return own_environment(DBT) / "dbt"


def superset_python() -> Path:
    return own_environment(SUPERSET) / "python"

"""`cmake --install` and the Debian packages, each used from outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.daemon import BIN, ROOT, Daemon
from harness.release import RELEASE, git

SAMPLE = ROOT / "deploy" / "sample"
PACKAGE = ROOT / "deploy" / "package"
UNITS = ["orreryd.service", "orrery-follow@.service"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def load_sample_shop(prefix, folder):
    """Runs the main job with the installed programs, and returns its answer."""
    shutil.copytree(SAMPLE, folder)
    orrery = [prefix / "bin" / "orrery", "--data", "data"]
    run(*orrery, "sql", "-f", "schema.sql", cwd=folder)
    for table in ("category", "product", "store", "sales"):
        run(*orrery, "load", table, f"{table}.csv", cwd=folder)
    return run(*orrery, "sql", "-f", "revenue.sql", cwd=folder)


def check_example(checkout, prefix, tmp_path):
    """Builds it against the library in `prefix`, and runs it on the shop in `tmp_path`."""
    build = tmp_path / "build"
    source = shutil.copytree(checkout / "tests" / "server" / "example", tmp_path / "example")
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-19"]
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", *settings)
    run("cmake", "--build", build)
    assert str(ROOT) not in (build / "build.ninja").read_text()
    with Daemon(tmp_path / "shop") as daemon:
        printed = run(build / "example", daemon.address).splitlines()
        units = daemon.query("SELECT StoreID.Country, sum(Quantity) FROM Sales GROUP BY 1")
        assert sorted(printed) == sorted(map(",".join, units))
        assert daemon.query("SELECT Quantity FROM Sales WHERE ProductID IS NULL") == [("3",)]


def unit_running(root, name):
    """The unpacked unit, made to name the unpacked program."""
    unit = root / "lib/systemd/system" / name
    unit.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    return unit


@pytest.fixture(scope="module")
def revenue(tmp_path_factory):
    answer = load_sample_shop(BIN.parent, tmp_path_factory.mktemp("built") / "shop")
    assert "revenue" in answer
    return answer


def test_an_installed_copy_runs_and_a_program_builds_against_it(tmp_path, revenue):
    prefix = tmp_path / "prefix"
    run("cmake", "--install", BIN.parent, "--prefix", prefix)
    assert load_sample_shop(prefix, tmp_path / "shop") == revenue

    check_example(ROOT, prefix, tmp_path)


def test_a_program_that_was_built_with_the_released_library_runs(tmp_path):
    source, build, prefix = tmp_path / "release", tmp_path / "library", tmp_path / "prefix"
    git("archive", "--prefix=release/", f"--output={tmp_path}/release.tar", RELEASE)
    run("tar", "-xf", "release.tar", cwd=tmp_path)
    # An unknown type of build has no flags, and so compiles quickest.
    settings = ["-DORRERY_TESTS=OFF", "-DCMAKE_BUILD_TYPE=Plain"]
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", *settings)
    run("cmake", "--build", build, "--target", "orrery_client", "--parallel", "2")
    run("cmake", "--install", build, "--prefix", prefix, "--component", "library")
    load_sample_shop(BIN.parent, tmp_path / "shop")
    check_example(source, prefix, tmp_path)


def test_the_debian_packages_run_and_their_dependencies_resolve(tmp_path, revenue):
    run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", tmp_path)
    packages = {path.name.split("_")[0]: path for path in tmp_path.glob("*.deb")}
    assert set(packages) == {"orrery-server", "orrery-client", "liborrery-dev"}
    assert "libjemalloc2" in run("dpkg-deb", "--field", packages["orrery-server"], "Depends")
    run("apt-get", "install", "--simulate", *packages.values())

    root = tmp_path / "root"
    for package in packages.values():
        run("dpkg-deb", "--extract", package, root)
    assert load_sample_shop(root / "usr", tmp_path / "shop") == revenue
    assert not run("systemd-analyze", "verify", *(unit_running(root, name) for name in UNITS))
    with Daemon(tmp_path / "shop", "--config", root / "etc/orrery/orreryd.conf") as daemon:
        assert daemon.run("sql", "-f", SAMPLE / "revenue.sql").stdout == revenue


def test_the_dockerfile_and_the_stateful_set_pass_their_linters():
    tools = Path(sys.executable).parent
    run(tools / "hadolint", PACKAGE / "Dockerfile")
    run(tools / "kubernetes-validate", "--strict", PACKAGE / "kubernetes.yaml")


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_rates_the_unit_as_hardened(unit):
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", PACKAGE / unit)

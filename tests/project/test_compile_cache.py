"""The compile cache, on tiny kernels that go through a copy of the engine's own decorators."""

import ast
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rummy_env._compiler import compiled, fingerprint, lean_numba

ROOT = Path(__file__).parents[2]
IMPORT = "from rummy_env._compiler.compiled import helper, kernel\n"
FILES = {
    "rummy_env/__init__.py": "",
    "rummy_env/cards.py": "JOKER = 1\n",
    "rummy_env/engine/rule.py": IMPORT
    + "from rummy_env.cards import JOKER\n@helper\ndef rule():\n    return JOKER + 10\n",
    "rummy_env/agents/bot.py": IMPORT
    + "from rummy_env.engine.rule import rule\n@helper\ndef bot():\n    return rule() + 100\n",
    "rummy_env/envs/table.py": IMPORT
    + "from rummy_env.agents.bot import bot\n@kernel\ndef play():\n    return bot() + 1000\n",
    "worker.py": """
def report(barrier=None):
    import os
    from rummy_env.envs.table import play
    if barrier:
        barrier.wait()
    os.write(1, f"{play()} {'compiled' if play.stats.cache_misses else 'loaded'}\\n".encode())
""",
    "crowd.py": """
import multiprocessing, sys
import worker
if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    if sys.argv[1] == "fork":
        import rummy_env.envs.table
    size = int(sys.argv[2])
    barrier = context.Barrier(size, timeout=600)
    workers = [context.Process(target=worker.report, args=[barrier]) for _ in range(size)]
    for process in workers:
        process.start()
    for process in workers:
        process.join()
""",
}


@pytest.fixture
def package(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "rummy_env/_compiler").mkdir()
    for module in (compiled, fingerprint, lean_numba):
        shutil.copy(module.__file__, tmp_path / "rummy_env/_compiler")
    return tmp_path


def run(folder, *arguments, **variables):
    ours = ("NUMBA_", "RUMMY_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    # -B, since Python's own cache misses an edit that keeps a file's size and second.
    command = [sys.executable, "-B", *(arguments or ["-c", "import worker; worker.report()"])]
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_only_the_first_run_compiles_and_it_says_so(package):
    first, second = run(package), run(package)
    assert (first.stdout, second.stdout) == ("1111 compiled\n", "1111 loaded\n")
    assert first.stderr.count("\n") == 1 and "compiling" in first.stderr
    assert second.stderr == ""
    assert run(package, NUMBA_BOUNDSCHECK="1").stdout == "1111 compiled\n"


@pytest.mark.slow
def test_no_edit_or_upgrade_leaves_the_cache_stale(package):
    run(package)
    for name, old, new, result in [
        ("cards.py", "= 1", "= 2", 1112),
        ("engine/rule.py", "+ 1", "+ 2", 1122),
        ("agents/bot.py", "+ 1", "+ 2", 1222),
        ("envs/table.py", "+ 1", "+ 2", 2222),
    ]:
        path = package / "rummy_env" / name
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        # Installers may keep a file's time, and the size is the same too.
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert run(package).stdout == f"{result} compiled\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the home folder as Linux does")
def test_a_read_only_install_caches_elsewhere_or_not_at_all(package):
    # Permissions do not stop root, but a file in a folder's place stops anyone.
    (package / "rummy_env/envs/__pycache__").touch()
    nowhere = str(package / "worker.py")
    homeless = run(package, HOME=nowhere, XDG_CACHE_HOME=nowhere)
    assert homeless.stdout == "1111 compiled\n" and "NUMBA_CACHE_DIR" in homeless.stderr
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(package / "home"))
    assert [run(package, **home).stdout for _ in "12"] == ["1111 compiled\n", "1111 loaded\n"]


# Spawning is dear. `make test-install` starts sixteen of each kind on the real engine.
@pytest.mark.slow
@pytest.mark.parametrize(("method", "size"), [("fork", 16), ("spawn", 3)])
def test_cold_workers_that_start_together_compile_once(package, method, size):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    reports = run(package, "crowd.py", method, str(size)).stdout.splitlines()
    assert sorted(reports) == ["1111 compiled"] + ["1111 loaded"] * (size - 1)


def test_the_fingerprint_covers_every_file_whose_names_compiled_code_uses():
    def path_of(module):
        base = (ROOT if module.startswith("rummy_env") else ROOT / "training").joinpath(
            *module.split(".")
        )
        return base / "__init__.py" if base.is_dir() else base.with_suffix(".py")

    missed, checked = [], 0
    for path in [*(ROOT / "rummy_env").rglob("*.py"), *(ROOT / "training").rglob("*.py")]:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        used = {
            node.id
            for function in tree.body
            if {"kernel", "helper", "inline"}
            & {*map(ast.unparse, getattr(function, "decorator_list", []))}
            for statement in function.body
            for node in ast.walk(statement)
            if isinstance(node, ast.Name)
        }
        covered = {source.resolve() for source in fingerprint.sources(path)} if used else ()
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("rummy_"):
                for alias in (a for a in node.names if (a.asname or a.name) in used):
                    inner = path_of(f"{node.module}.{alias.name}")
                    source = inner if inner.exists() else path_of(node.module)
                    checked += 1
                    if source.resolve() not in covered:
                        missed.append((path.name, alias.name))
    assert checked > 100 and missed == []


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_empty_cache_file_is_compiled_again_and_replaced(package, pattern):
    run(package)
    (damaged,) = package.rglob(pattern)
    damaged.write_bytes(b"")
    assert [run(package).stdout for _ in "12"] == ["1111 compiled\n", "1111 loaded\n"]


@pytest.mark.slow
def test_zeros_within_a_cached_kernel_are_noticed(package):
    run(package)
    (damaged,) = package.rglob("*.nbc")
    data = damaged.read_bytes()
    code = data.index(b"ELF") + 64 if sys.platform == "linux" else 200
    damaged.write_bytes(data[:code] + bytes(1024) + data[code + 1024 :])
    assert [run(package).stdout for _ in "12"] == ["1111 compiled\n", "1111 loaded\n"]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="takes flock away")
def test_without_flock_a_dead_holders_lock_stops_nobody(package):
    run(package)
    (lock,) = package.rglob("*.lock")
    lock.write_text("1\nanother-host\n")
    no_flock = """
import errno, fcntl, signal
def flock(*_):
    raise OSError(errno.ENOSYS, "no locks")
fcntl.flock = flock
signal.alarm(120)
import worker; worker.report()
"""
    assert run(package, "-c", no_flock).stdout == "1111 loaded\n"


def test_an_untested_numba_gets_its_own_pipeline_and_cache(package):
    later = "import sys, numba; numba.__version__ = '0.99.0'; import worker; worker.report(); "
    later += "print('rummy_env._compiler.lean_numba' in sys.modules)"
    reports = [run(package, "-c", later).stdout for _ in "12"]
    assert reports == ["1111 compiled\nFalse\n", "1111 loaded\nFalse\n"]


@pytest.mark.slow
def test_numbas_own_pipeline_plays_every_pinned_game():
    pins = "tests/released", "-k", "observations or features or (moves and not search)"
    done = run(ROOT, "-m", "pytest", "-q", *pins, RUMMY_STOCK_NUMBA="1")
    assert " passed" in done.stdout


@pytest.mark.slow
def test_a_processor_without_wide_vectors_gives_the_pinned_numbers():
    pins = "tests/released", "-k", "test_numbers or (moves and champion)"
    done = run(ROOT, "-m", "pytest", "-q", *pins, NUMBA_CPU_NAME="generic")
    assert " passed" in done.stdout


def test_a_zipped_package_is_refused_in_one_line(package, tmp_path_factory):
    (package / "rummy_env/engine/__init__.py").touch()
    elsewhere = tmp_path_factory.mktemp("zipped")
    shutil.make_archive(str(elsewhere / "site"), "zip", package)
    code = "import sys; sys.path.insert(0, 'site.zip')\ntry: import rummy_env._compiler.compiled\n"
    done = run(elsewhere, "-c", code + "except ImportError as error: print(error)")
    assert done.stdout.count("\n") == 1 and "cannot run from a zip" in done.stdout


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="limits a file's size as only POSIX can")
def test_a_full_disk_only_loses_the_cache(package):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert (
        run(package, "-c", f"{limit}; import worker; worker.report()").stdout == "1111 compiled\n"
    )


def test_disabling_the_compiler_is_refused_in_one_line():
    command = [sys.executable, "-m", "rummy_training", "eval", "greedy"]
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode and done.stderr.count("\n") == 1
    assert "NUMBA_DISABLE_JIT is unsupported" in done.stderr

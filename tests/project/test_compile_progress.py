"""What a first compile tells the user while it runs."""

from test_compile_cache import package, run  # noqa: F401

OFTEN = "from rummy_env._compiler import compiled; compiled._Progress.report_every = 1"


def test_a_first_compile_counts_its_functions(package):  # noqa: F811
    code = f"{OFTEN}; import worker; worker.report()"
    notice, *counts = run(package, "-c", code).stderr.splitlines()
    assert "can take a minute" in notice
    assert counts == [f"rummy-env is still compiling: {n} functions so far." for n in (1, 2)]
    assert run(package, "-c", code).stderr == ""

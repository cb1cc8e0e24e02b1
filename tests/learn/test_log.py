import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from tiny_runs import contents, resume, train

from rummy_training import runs
from rummy_training.runs.log import RunLog

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE = SAMPLES / "run-selfplay-v1"
TEXT = (SAMPLE / "log.csv").read_text()
GERMAN = TEXT.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
SAVED_AGAIN = {
    "semicolons": TEXT.replace(",", ";").encode(),
    "decimal commas": GERMAN.encode("utf-8-sig"),
    "tabs in UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in TEXT.split()).encode(),
    "spaces": (TEXT.replace(",", " , ") + "  \n").encode(),
    "other order": "".join(
        ",".join(line.split(",")[::-1]) + "\n" for line in TEXT.split()
    ).encode(),
    "steps as floats": re.sub(r"(?m)^\d+", r"\g<0>.0", TEXT).encode(),
    "no last line end": TEXT.rstrip().encode(),
    "empty rows": (TEXT + ",,,,\n\n").encode(),
    "half a row": TEXT.encode() + b"3000,2.5,1e",
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, how):
    (tmp_path / "log.csv").write_bytes(SAVED_AGAIN[how])
    assert runs.read_log(tmp_path) == runs.read_log(SAMPLE)


@pytest.mark.usefixtures("plain_curves")
@pytest.mark.parametrize("how", ["decimal commas", "half a row"])
def test_a_run_resumes_with_such_a_log(tmp_path, how):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "log.csv").write_bytes(SAVED_AGAIN[how])
    rows = runs.read_log(resume("selfplay", folder, steps=2100))
    assert rows[:2] == runs.read_log(SAMPLE) and rows[-1]["steps"] >= 2100


@pytest.mark.parametrize(
    "text",
    ['steps,a\n"1,239",0.5\n', "steps;a\n1.239;0,5\n", "steps;a\n1.239;5\n", "steps,a\n1,0,5\n"],
)
def test_an_ambiguous_number_names_its_line(tmp_path, text):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(ValueError, match="log.csv, line 2"):
        runs.read_log(tmp_path)


def test_an_older_sb3_log_has_the_present_columns_too(tmp_path):
    names = "steps,steps_per_second,entropy_loss,margin_greedy,margin_greedy_low,margin_greedy_high"
    (tmp_path / "log.csv").write_text(f"{names}\n64,900,-1.5,-20,-24,-16\n")
    (row,) = runs.read_log(tmp_path)
    assert (row["decisions_per_second"], row["entropy"]) == (900, 1.5)
    assert (row["margin/greedy"], row["interval/greedy"], row["margin_greedy"]) == (-20, 4, -20)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('steps,why\n1239,"slow, then fast"\n', "line 2: .*slow, then fast"),
        ("My first run\n" + TEXT, "line 1: there is no column called steps"),
    ],
)
def test_an_edited_log_stops_a_resume_and_is_left_alone(tmp_path, text, cause):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "log.csv").write_text(text)
    before = contents(folder)
    with pytest.raises(ValueError, match=cause):
        resume("selfplay", folder, steps=2100)
    assert contents(folder) == before


def test_a_resumed_log_drops_later_rows(tmp_path):
    with closing(RunLog(tmp_path)) as log:
        for steps, name in enumerate("aba", 1):
            log.write(steps, {name: 0.5})
    with closing(RunLog(tmp_path, resume_from=2)) as log:
        log.write(3, {"a": 4})
    assert (tmp_path / "log.csv").read_text() == "steps,a,b\n1,0.5,\n2,,0.5\n3,4,\n"
    assert not list(tmp_path.glob("log-*"))


def hold(patch):
    """As Excel does on Windows."""
    usual = Path.open

    def held(path, *arguments, **keywords):
        if path.name == "log.csv":
            raise PermissionError
        return usual(path, *arguments, **keywords)

    patch.setattr(Path, "open", held)


def test_rows_wait_while_a_spreadsheet_holds_the_log_and_its_save_is_kept(tmp_path, monkeypatch):
    with closing(RunLog(tmp_path)) as log:
        log.write(1, {"a": 0.5})
        with monkeypatch.context() as patch:
            hold(patch)
            log.write(2, {"a": 1.5})
        log.write(3, {"a": 2.5})
        assert len(runs.read_log(tmp_path)) == 3
        (tmp_path / "log.csv").write_text("steps;a;why\n1;0,5;slow\n")
        log.write(4, {"a": 3.5})
    assert [row["a"] for row in runs.read_log(tmp_path)] == [0.5, 1.5, 2.5, 3.5]
    assert [path.read_text() for path in tmp_path.glob("log-*")] == ["steps;a;why\n1;0,5;slow\n"]


def test_a_log_that_is_held_to_the_end_is_written_beside_it(tmp_path, monkeypatch):
    log = RunLog(tmp_path)
    hold(monkeypatch)
    log.write(1, {"a": 0.5})
    with pytest.warns(UserWarning, match="the whole log is in"):
        log.close()
    assert [path.read_text() for path in tmp_path.glob("log-*")] == ["steps,a\n1,0.5\n"]


@pytest.mark.usefixtures("plain_curves")
def test_baselines_with_the_same_file_name_get_a_column_each(tmp_path):
    names = [str(tmp_path / folder / "best.safetensors") for folder in ("a,1", "é;2")]
    for seed, name in enumerate(names):
        train("selfplay", Path(name).parent, seed=seed, steps=1)
    folder = train("selfplay", tmp_path / "run", baselines=[*names, "greedy"], steps=1)
    columns = [name for name in runs.read_log(folder)[-1] if name.startswith("margin/")]
    assert columns == [f"margin/{name}" for name in (*names, "greedy")]
    assert (folder / "log.csv").read_bytes().startswith(b"\xef\xbb\xbf"), "for Excel"

"""Which notebook `autograder collect` takes, and which time it gives it."""

import json
import shutil
from datetime import datetime

import pytest

from autograder.intake.work import read_work
from autograder.platforms.downloads import find_submissions
from autograder.platforms.github.git import Git

MON, TUE, WED, THU, FRI = (f"2026-02-0{day}T12:00:00Z" for day in range(2, 7))


@pytest.fixture
def collect(toy, hub, cli):
    toy.save("roster.csv", b"identifier,github_username,github_id,name\ns1,ada,1,Ada L\n")
    return lambda *options: cli("collect", "toy", "--org", "school", *options)


@pytest.fixture
def ada(hub):
    return hub.create("toy-ada")


def draft(toy, text):
    return toy.solved(reflection_1=text)


def taken(toy, user="ada"):
    """The first written answer of the notebook that the grader will read, and its receipt."""
    lab = toy.course.lab("toy")
    found = {each.id: each for each in find_submissions(lab, [toy.root / "submitted"]).submissions}
    return read_work(lab, found[user].entries).written["reflection_1"], found[user].receipt


def test_the_time_is_that_of_the_push_that_brought_the_notebook(toy, ada, collect):
    ada.push(MON, {"toy.ipynb": draft(toy, "first")})
    commit = ada.push(TUE, {"toy.ipynb": draft(toy, "second"), "run.py": b"raise SystemExit"})
    ada.push(WED, {"README.md": b"Thanks", "plots.ipynb": {"cells": []}})
    ada.push(THU, {"toy.ipynb": None, "work/final copy.ipynb": draft(toy, "second")})
    ada.push(FRI, {"data.txt": b"1 2 3"})
    assert collect()[0] == 0
    text, receipt = taken(toy)
    assert (text, receipt.submitted_at, receipt.time_source) == (
        "second",
        datetime.fromisoformat(TUE),
        "push",
    )
    assert (receipt.commit, receipt.repository, receipt.name) == (commit, "school/toy-ada", "Ada L")
    names = {path.name for path in (toy.root / "submitted").rglob("*") if path.is_file()}
    assert names == {"final copy.ipynb", "plots.ipynb", "receipt.json", ".collected"}


def test_a_backdated_commit_does_not_pass_the_cutoff(toy, ada, collect):
    ada.push(MON, {"toy.ipynb": draft(toy, "first")})
    ada.push(TUE, {"toy.ipynb": draft(toy, "in time")})
    ada.push(THU, {"toy.ipynb": draft(toy, "late")}, date=MON)
    collect()
    assert taken(toy)[0] == "late"
    assert taken(toy)[1].submitted_at == datetime.fromisoformat(THU)
    assert "after the cut-off is ignored" in collect("--cutoff", TUE)[1]
    assert taken(toy)[0] == "in time"
    output = collect("--cutoff", "2026-01-01T00:00:00+01:00")[1]
    assert "Nothing was pushed before the cut-off" in output
    assert "delete reports/toy/ada.json" in output
    assert not (toy.root / "submitted/ada").exists()


def test_a_version_that_was_overwritten_by_force_still_counts(toy, ada, collect):
    ada.push(MON, {"toy.ipynb": draft(toy, "in time")})
    ada.push(THU, {"toy.ipynb": draft(toy, "late")}, amend=True)
    collect("--cutoff", TUE)
    assert taken(toy)[0] == "in time"

    ada.git("gc", "--prune=now")
    shutil.rmtree(toy.root / ".autograder")
    status, output = collect("--cutoff", TUE)
    assert status == 0
    assert "A forced push removed" in output
    assert taken(toy)[0] == "in time"


def test_without_a_record_of_pushes_the_commit_is_dated_and_said_to_be(toy, hub, ada, collect):
    ada.push(THU, {"toy.ipynb": draft(toy, "work")}, date=MON)
    ada.push(FRI, {"README.md": b"Thanks"}, date=TUE)
    hub.fail("/activity", 404, "Not Found")
    assert "no push is on record" in collect()[1]
    receipt = taken(toy)[1]
    assert (receipt.submitted_at, receipt.time_source) == (datetime.fromisoformat(MON), "commit")


def test_a_push_that_is_not_yet_on_record_is_no_older_than_the_last_that_is(toy, ada, collect):
    ada.push(WED, {"toy.ipynb": draft(toy, "first")})
    ada.push(THU, {"toy.ipynb": draft(toy, "second")}, date=MON, recorded=False)
    collect()
    text, receipt = taken(toy)
    assert (text, receipt.submitted_at, receipt.time_source) == (
        "second",
        datetime.fromisoformat(WED),
        "commit",
    )


@pytest.mark.parametrize(
    ("extension", "expected"), [("2", "late"), ("2026-02-05", "late"), ('"waived"', "late"), ("1", "in time")]
)
def test_an_extension_moves_the_cutoff(toy, ada, collect, extension, expected):
    settings = (
        f'seed = 1\ntimezone = "Europe/Zurich"\n[labs.toy]\ndue = 2026-02-03\nextensions.s1 = {extension}\n'
    )
    toy.save("course.toml", settings.encode())
    ada.push(MON, {"toy.ipynb": draft(toy, "in time")})
    ada.push(THU, {"toy.ipynb": draft(toy, "late")})
    collect("--cutoff", "2026-02-03")
    assert taken(toy)[0] == expected


def test_a_mistyped_extension_stops_a_cutoff(toy, ada, collect):
    toy.save("course.toml", b'seed = 1\ntimezone = "UTC"\n[labs.toy]\ndue = 2026-02-03\nextensions.sl = 2\n')
    status, output = collect("--cutoff", "2026-02-03")
    assert status == 2
    assert "'sl' in course.toml matches no one" in output


def test_a_committed_corpus_is_not_read(toy, ada, collect, monkeypatch):
    ada.push(MON, {f"a/{number}.txt": b"A review" for number in range(300)} | {"work": draft(toy, "mine")})
    calls, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda *args, **options: calls.append(args) or run(*args, **options))
    collect()
    assert taken(toy)[0] == "mine"
    assert len(calls) < 100


def test_troubled_repositories_are_listed_and_the_rest_go_on(toy, hub, collect):
    users = ["absent", "empty", "bare", "linked", "broken", "../up", "", "Moved"]
    rows = [f"{user},A,B,s{number}@example.org,,{number},student" for number, user in enumerate(users)]
    header = "username,first_name,last_name,email,section,github_id,role"
    toy.save("roster.csv", "\n".join([header, *rows, "boss,C,D,c@example.org,,9,teacher"]).encode())
    hub.create("c1-toy-empty")
    hub.create("c1-toy-bare").push(MON, {"README.md": b"", ".hidden/toy.ipynb": toy.solved()})
    linked = hub.create("c1-toy-linked")
    (linked.work / "toy.ipynb").symlink_to(toy.course.master_path("toy"))
    linked.push(MON)
    hub.create("c1-toy-broken")
    hub.fail("broken.git/info/refs", 500)
    hub.create("elsewhere").push(MON, {"Copy of toy": draft(toy, "no ending")})
    hub.renamed["c1-toy-Moved"] = "elsewhere"

    status, output = collect("--prefix", "c1-toy")
    assert status == 1
    assert "3 missing, 3 empty, 1 failed, 1 collected." in output
    assert "links are not followed" in output
    assert [path.name for path in (toy.root / "submitted").iterdir()] == ["Moved"]
    assert taken(toy, "Moved")[0] == "no ending"
    assert not any("boss" in path or "up" in path.split("/") for path in hub.asked)


def test_a_refused_record_of_pushes_is_not_replaced_by_commit_dates(toy, hub, ada, collect):
    ada.push(THU, {"toy.ipynb": toy.solved()}, date=MON)
    hub.fail("/activity", 403, "Resource not accessible by personal access token")
    status, output = collect()
    assert status == 1
    assert "not accessible" in output
    assert not (toy.root / "submitted").exists()


def test_two_different_notebooks_are_both_taken_for_the_grader_to_refuse(toy, ada, collect):
    ada.push(MON, {"toy.ipynb": draft(toy, "one"), "::error::x\n::stop-commands::y.ipynb": draft(toy, "two")})
    output = collect()[1]
    assert "hold different" in output
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())
    assert len(list((toy.root / "submitted/ada/toy").glob("*.ipynb"))) == 2


@pytest.mark.parametrize("collected_before", [False, True])
def test_files_that_staff_put_there_are_kept(toy, ada, collect, collected_before):
    ada.push(MON, {"toy.ipynb": draft(toy, "pushed")})
    if collected_before:
        collect()
    toy.save("submitted/ada/toy/toy.ipynb", draft(toy, "sent by email"))
    assert "were not collected" in collect()[1]
    assert taken(toy)[0] == "sent by email"


def test_the_token_is_left_in_no_file_and_no_output(toy, hub, ada, collect):
    ada.push(MON, {"toy.ipynb": toy.solved()})
    assert hub.token not in collect()[1]
    files = [path.read_bytes() for path in toy.root.rglob("*") if path.is_file()]
    assert not any(hub.token.encode() in content or b"Authorization" in content for content in files)
    assert json.loads((toy.root / "submitted/ada/toy/receipt.json").read_text())["platform"] == "github"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cutoff", "Friday"], "--cutoff takes a time"),
        (["--cutoff", "2026-02-03T12:00"], "needs an offset"),
        (["--student", "grace"], "no student"),
        (["--prefix", "../x"], "--prefix takes"),
        (["--prefix", "tyo"], "No repository was found"),
        (["--roster", "none.csv"], "There is no roster"),
    ],
)
def test_a_wrong_call_names_its_cause(ada, collect, options, message):
    status, output = collect(*options)
    assert status == 2
    assert message in output


@pytest.mark.parametrize(("token", "message"), [("", "Set GH_TOKEN"), ("expired", "rejects the token")])
def test_a_bad_token_stops_the_run(collect, monkeypatch, token, message):
    monkeypatch.setenv("GH_TOKEN", token)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    status, output = collect()
    assert status == 2
    assert message in output

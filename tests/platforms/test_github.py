"""The REST client, against GitHub's documented paging, errors and rate limits."""

import time

import pytest

from autograder.errors import CourseError
from autograder.platforms.github.api import GitHub, GitHubError


@pytest.fixture
def waits():
    return []


@pytest.fixture
def github(hub, waits):
    hub.create("lab")
    return GitHub(hub.url, hub.token, waits.append)


def test_every_page_of_the_default_branch_is_read(hub, github):
    records = [
        {"before": f"{n:040}", "after": f"{n + 1:040}", "ref": f"refs/heads/{'side' if n == 3 else 'main'}"}
        | {"timestamp": f"2027-01-0{n + 1}T00:00:00Z"}
        for n in range(6)
    ]
    hub.repos["lab"].activity = records
    assert [int(push.after) for push in github.pushes(github.repository("school/lab"))] == [6, 5, 3, 2, 1]


def test_a_next_page_at_another_address_is_not_asked_for(hub, github):
    elsewhere = hub.url.replace("127.0.0.1", "localhost")
    hub.faults["/activity"].append((200, [], {"Link": f'<{elsewhere}/page2>; rel="next"'}))
    with pytest.raises(GitHubError, match="another host"):
        github.pushes(github.repository("school/lab"))
    assert "/page2" not in hub.asked


@pytest.mark.parametrize(
    ("status", "message", "headers", "expected"),
    [
        (429, "", {"retry_after": "7"}, [7, 7]),
        (403, "You have exceeded a secondary rate limit", {}, [60, 120]),
        (422, "You have created too many repositories, too quickly.", {}, [60, 120]),
        (502, "Bad Gateway", {}, [1, 2]),
    ],
)
def test_it_waits_as_told_and_tries_again(hub, github, waits, status, message, headers, expected):
    hub.fail("/lab", status, message, times=2, **headers)
    assert github.repository("school/lab").default_branch == "main"
    assert waits == expected


def test_it_waits_for_the_primary_limit_to_be_reset(hub, github, waits, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    hub.fail("/lab", 403, "API rate limit exceeded", x_ratelimit_remaining=0, x_ratelimit_reset=1300)
    assert github.repository("school/lab")
    assert waits == [301]


def test_a_long_wait_stops_every_further_request(hub, github, waits):
    hub.fail("/lab", 403, x_ratelimit_remaining=0, x_ratelimit_reset=int(time.time()) + 3000)
    for _ in range(2):
        with pytest.raises(CourseError, match="rate limit is used up"):
            github.repository("school/lab")
    assert (len(hub.asked), waits) == (1, [])


def test_writes_keep_to_the_limits_of_a_minute_and_an_hour(hub, clock):
    hub.create("lab")
    hub.accounts["ada"] = "User"
    github = GitHub(hub.url, hub.token, clock.append)
    repository = github.repository("school/lab")
    for _ in range(502):
        github.invite(repository, "ada")
    assert hub.write_times == [*range(500), 3601, 3602]


def test_a_lasting_fault_is_an_error_and_not_a_missing_repository(hub, github):
    hub.fail("/lab", 500, "Server Error", times=4)
    with pytest.raises(GitHubError, match="500: Server Error"):
        github.repository("school/lab")
    assert github.repository("school/none") is None


def test_a_web_page_in_place_of_the_api_is_named(hub, github):
    hub.faults["/lab"].append((200, b"<html>Sign in</html>", {}))
    with pytest.raises(GitHubError, match="not one of GitHub's API"):
        github.repository("school/lab")


def test_the_token_is_not_sent_without_encryption():
    with pytest.raises(CourseError, match="https://"):
        GitHub("http://github.invalid", "token")

"""Reaching Redis, losing it, and sharing its stream."""

import json
from pathlib import Path

import pytest

from support.program import wait_until
from support.redis_server import as_dict
from support.traffic import BATCH, json_event, make_rows, train, write_csv

STREAM, QUEUE, REJECTED = (f"clickd:{{shop}}:{key}" for key in ("feedback", "queue", "rejected"))
ROWS = make_rows(3 * BATCH)
PASSWORD, ESCAPED_PASSWORD = "sesame@/:", "sesame%40%2F%3A"


@pytest.fixture
def follow(serve, clickd, redis, checkpoint):
    def start(*words, url=redis.url, **options):
        return serve(clickd, "--from", checkpoint, "--redis", url, *words, **options)

    return start


def add_batch(redis, number, stream=STREAM):
    return redis.add(stream, "json", map(json_event, ROWS[number * BATCH :][:BATCH]))


def wait_for_problem(daemon, text):
    return daemon.wait_for_status(lambda s: any(text in p for p in s["problems"]), text)


def wait_for_log(daemon, text):
    """A gap is counted before it is logged."""
    wait_until(lambda: text in daemon.log, text)


def wait_for_bookmark(redis, entry_id):
    """The daemon trims in the same atomic step that moves its bookmark."""

    def bookmarks():
        return [as_dict(group)["last-delivered-id"] for group in redis("XINFO", "GROUPS", STREAM)]

    wait_until(lambda: entry_id in bookmarks(), "the daemon's bookmark")


def test_a_daemon_serves_while_redis_is_down_and_connects_later(follow, redis):
    redis.stop()
    daemon = follow()
    assert wait_for_problem(daemon, f"127.0.0.1:{redis.port}")["redis"] == "disconnected"
    assert daemon.http("/readyz")[0] == 200
    assert daemon.learn(ROWS)["step"] == daemon.predict(ROWS).step == 23
    redis.start()
    add_batch(redis, 0)
    daemon.wait_for(step=24, redis="connected", problems=[], redis_gaps=0)


def test_learning_goes_on_after_redis_restarts_empty(follow, redis, checkpoint):
    daemon = follow()
    add_batch(redis, 0)
    daemon.wait_for(examples_learned=BATCH)
    before = daemon.predict(ROWS)
    redis.stop()
    daemon.wait_for(redis="disconnected")
    assert daemon.metric("clickd_redis_connected") == 0
    assert daemon.predict(ROWS) == before
    redis.start()
    add_batch(redis, 1)
    add_batch(redis, 2)
    daemon.wait_for(examples_learned=len(ROWS), redis_gaps=1, problems=[])
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_dropped_connections_lose_and_repeat_nothing(follow, redis, checkpoint):
    daemon = follow()
    for start in range(0, len(ROWS), 12):
        redis("RPUSH", QUEUE, *map(json_event, ROWS[start : start + 12]))
        wait_until(lambda: redis("CLIENT", "KILL", "TYPE", "normal"), "a connection to drop")
    daemon.wait_for(examples_learned=len(ROWS), redis_gaps=0)
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_a_new_stream_with_lower_ids_is_read_from_its_start(follow, redis):
    daemon = follow()
    add_batch(redis, 0)
    daemon.wait_for(examples_learned=BATCH)
    adds = [("XADD", STREAM, f"1-{n}", "json", json_event(row)) for n, row in enumerate(ROWS)]
    redis.pipeline([("MULTI",), ("DEL", STREAM), *adds, ("EXEC",)])
    daemon.wait_for(examples_learned=4 * BATCH, redis_gaps=1)
    assert "was replaced" in daemon.log


def test_a_redis_restored_from_an_older_snapshot_repeats_nothing(follow, redis):
    daemon = follow()
    daemon.wait_for(redis="connected")
    wait_for_bookmark(redis, add_batch(redis, 0)[-1])
    redis("SAVE")
    add_batch(redis, 1)
    daemon.wait_for(examples_learned=2 * BATCH)
    redis.stop()
    daemon.wait_for(redis="disconnected")
    redis.start()
    daemon.wait_for(redis_gaps=1)
    wait_for_log(daemon, "was rewound")
    add_batch(redis, 2)
    daemon.wait_for(examples_learned=3 * BATCH, examples_accepted=3 * BATCH, redis_gaps=1)


@pytest.mark.parametrize("kept", [BATCH, 0])
def test_a_stream_trimmed_past_the_cursor_is_reported_and_followed(follow, redis, kept):
    daemon = follow()
    add_batch(redis, 0)
    daemon.wait_for(examples_learned=BATCH)
    daemon.stop()
    add_batch(redis, 1)
    add_batch(redis, 2)
    redis("XTRIM", STREAM, "MAXLEN", kept)
    daemon.start()
    daemon.wait_for(redis_gaps=1, examples_learned=BATCH + kept)
    wait_for_log(daemon, "was trimmed")
    add_batch(redis, 0)
    daemon.wait_for(examples_learned=2 * BATCH + kept)


def test_what_is_in_the_journal_leaves_redis(follow, redis):
    daemon = follow()
    redis("RPUSH", QUEUE, *map(json_event, ROWS))
    daemon.wait_for(examples_learned=len(ROWS))
    wait_until(lambda: redis("XLEN", STREAM) == 1, "the trim")
    assert redis("LLEN", QUEUE) == 0


def test_another_consumer_group_holds_back_the_trim(follow, redis):
    redis("XGROUP", "CREATE", STREAM, "archive", "0", "MKSTREAM")
    follow()
    wait_for_bookmark(redis, add_batch(redis, 0)[-1])
    assert redis("XLEN", STREAM) == BATCH
    [(_, delivered)] = redis("XREADGROUP", "GROUP", "archive", "a", "STREAMS", STREAM, ">")
    redis("XACK", STREAM, "archive", *(entry_id for entry_id, _ in delivered[:10]))
    wait_for_bookmark(redis, add_batch(redis, 1)[-1])
    assert redis("XRANGE", STREAM, "-", "+")[0] == delivered[10]
    redis("XGROUP", "DESTROY", STREAM, "archive")
    wait_until(lambda: redis("XLEN", STREAM) == 1, "the trim")


def test_two_daemons_each_read_all_of_one_stream(follow, redis):
    shared = "--set=feedback.stream=clicks"
    first, second = follow(shared), follow(shared, "--set=name=trial", state="second")
    for daemon in (first, second):
        daemon.wait_for(redis="connected")
    add_batch(redis, 0, "clicks")
    second.stop()
    add_batch(redis, 1, "clicks")
    first.wait_for(examples_learned=2 * BATCH)
    add_batch(redis, 2, "clicks")
    first.wait_for(examples_learned=3 * BATCH)
    second.start()
    second.wait_for(examples_learned=3 * BATCH, redis_gaps=0)
    assert first.digest() == second.digest()
    wait_until(lambda: redis("XLEN", "clicks") == 1, "the trim")


def test_a_redis_that_is_out_of_memory_is_still_drained(follow, redis):
    redis.add(STREAM, "json", ["not an event"])
    add_batch(redis, 0)
    redis("CONFIG", "SET", "maxmemory", 1)
    follow().wait_for(examples_learned=BATCH, events_rejected=1, problems=[])
    assert redis("XLEN", REJECTED) == 1
    wait_until(lambda: redis("XLEN", STREAM) == 1, "the trim")


def test_a_key_of_the_wrong_type_is_reported_until_it_is_removed(follow, redis):
    redis("SET", STREAM, "text")
    daemon = follow()
    wait_for_problem(daemon, "WRONGTYPE")
    redis.pipeline([("MULTI",), ("DEL", STREAM), ("RPUSH", QUEUE, json_event(ROWS[0])), ("EXEC",)])
    daemon.wait_for(examples_accepted=1, problems=[])


def assert_password_is_hidden(daemon):
    assert "sesame" not in daemon.log + json.dumps(daemon.status()) + daemon.http("/metrics")[1]
    assert "sesame" not in daemon.http("/page/figures")[1]
    assert b"sesame" not in Path(f"/proc/{daemon.process.pid}/cmdline").read_bytes()


def test_a_password_and_a_database_can_come_from_the_environment(
    serve, clickd, redis, checkpoint, config
):
    redis("CONFIG", "SET", "requirepass", PASSWORD)
    clickd.environment["CLICKD_REDIS_URL"] = f"redis://:{ESCAPED_PASSWORD}@127.0.0.1:{redis.port}/3"
    daemon = serve(clickd, "--from", checkpoint)
    clickd.run("feed", write_csv(clickd.folder / "a.csv", ROWS), "-c", config)
    daemon.wait_for(examples_learned=len(ROWS))
    assert redis.pipeline([("EXISTS", STREAM), ("SELECT", 3), ("EXISTS", STREAM)]) == [0, b"OK", 1]
    assert_password_is_hidden(daemon)


def test_a_refused_password_is_reported_without_being_shown(follow, redis, config):
    url = f"redis://learner:{ESCAPED_PASSWORD}@127.0.0.1:{redis.port}"
    daemon = follow(url=url)
    wait_for_problem(daemon, "WRONGPASS")
    assert_password_is_hidden(daemon)
    path = write_csv(daemon.clickd.folder / "a.csv", ROWS)
    message = daemon.clickd.error("feed", path, "-c", config, "--redis", url)
    assert "WRONGPASS" in message
    assert "sesame" not in message
    redis("ACL", "SETUSER", "learner", "on", f">{PASSWORD}", "~clickd:*", "+@all")
    add_batch(redis, 0)
    daemon.wait_for(examples_learned=BATCH, problems=[])


@pytest.mark.parametrize(
    "url",
    [
        "https://:sesame@127.0.0.1",
        "redis://:sesame@127.0.0.1/x",
        "redis://:sesame",
        "sesame",
        "unix:///nowhere.sock&password=sesame",
    ],
)
def test_a_malformed_url_is_a_usage_error_that_does_not_repeat_it(clickd, url):
    message = clickd.error("serve", "--state", "state", "--redis", url, status=2)
    assert "Redis URL" in message
    assert "sesame" not in message


def test_a_snapshot_from_before_the_daemon_joined_repeats_nothing(follow, redis):
    add_batch(redis, 0)
    redis("SAVE")
    daemon = follow()
    add_batch(redis, 1)
    daemon.wait_for(examples_learned=2 * BATCH)
    daemon.kill()
    redis.stop()
    redis.start()
    daemon.start()
    daemon.wait_for(redis_gaps=1)
    wait_for_bookmark(redis, add_batch(redis, 2)[-1])
    daemon.wait_for(backlog=0)
    assert daemon.status()["examples_accepted"] == 3 * BATCH


def test_a_list_key_of_the_wrong_type_is_named_and_does_not_stop_the_stream(follow, redis):
    redis.add(QUEUE, "json", ["sent to the wrong key"])
    daemon = follow()
    wait_for_problem(daemon, QUEUE)
    add_batch(redis, 0)
    daemon.wait_for(examples_learned=BATCH, redis="connected")
    redis("DEL", QUEUE)
    daemon.wait_for(problems=[])


def test_an_idle_daemon_does_not_make_redis_copy_entries(follow, redis):
    def calls(command):
        statistics = redis("INFO", "commandstats").decode()
        return int(statistics.split(f"cmdstat_{command}:calls=")[1].split(",")[0])

    follow()
    wait_for_bookmark(redis, add_batch(redis, 0)[-1])
    copies, turns = calls("xinfo|stream"), calls("eval")
    wait_until(lambda: calls("eval") > turns + 3, "idle turns")
    assert calls("xinfo|stream") == copies


def test_redis_can_be_reached_through_a_unix_socket(follow, redis):
    add_batch(redis, 0)
    follow(url=f"unix://{redis.socket_path}").wait_for(examples_learned=BATCH)


@pytest.mark.parametrize("form", ["unix://{}?db=3&password={}", "unix://:{1}@{0}?db=3"])
def test_a_sockets_url_may_have_a_password_which_is_never_shown(follow, redis, config, form):
    redis("CONFIG", "SET", "requirepass", PASSWORD)
    url = form.format(redis.socket_path, ESCAPED_PASSWORD)
    daemon = follow(url=url)
    feed = ("feed", write_csv(daemon.clickd.folder / "a.csv", ROWS), "-c", config, "--redis", url)
    daemon.clickd.run(*feed)
    daemon.wait_for(examples_learned=len(ROWS))
    assert redis.pipeline([("EXISTS", STREAM), ("SELECT", 3), ("EXISTS", STREAM)]) == [0, b"OK", 1]
    redis.stop()
    wait_for_problem(daemon, str(redis.socket_path))
    assert_password_is_hidden(daemon)
    assert "sesame" not in daemon.clickd.error(*feed)


def test_a_password_after_an_equals_sign_works_and_is_wiped_too(serve, clickd, redis, checkpoint):
    redis("CONFIG", "SET", "requirepass", PASSWORD)
    url = f"redis://127.0.0.1:{redis.port}?password={ESCAPED_PASSWORD}"
    daemon = serve(clickd, "--from", checkpoint, f"--redis={url}")
    daemon.wait_for(redis="connected")
    assert_password_is_hidden(daemon)


@pytest.mark.parametrize("url", ["redis://:sesame@127.0.0.1", "unix:///r.sock?password=sesame"])
def test_a_url_in_the_wrong_place_is_not_repeated(clickd, url):
    for words in ([url], [f"--redis {url}"], ["--server", url], [f"--set=feedback.stream={url}"]):
        message = clickd.error("feed", "a.csv", *words, status=2)
        assert "CLICKD_REDIS_URL" in message
        assert "sesame" not in message

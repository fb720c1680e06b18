"""Feedback as an ad server has it: impressions now, and clicks later. An id is text or a number."""

import json

from support import wire
from support.traffic import json_event

# Under the first no window closes while a test runs, and under the second all do at once.
LONG_WINDOW = "--set=feedback.join_window=1h"
SHORT_WINDOW = "--set=feedback.join_window=1ms"


def id_bytes(ids):
    return [str(one).encode() for one in ids]


def impressions(rows, ids, **fields):
    """A Feedback message. The rows' labels are left out, and their weights kept."""
    return wire.Feedback(
        rows=len(rows),
        candidates=wire.columns(rows),
        impression_ids=id_bytes(ids),
        weights=[row["weight"] for row in rows if "weight" in row],
        **fields,
    )


def clicks(ids, **fields):
    return wire.Feedback(click_ids=id_bytes(ids), **fields)


def json_impression(row, impression_id, **keys):
    unlabelled = {name: value for name, value in row.items() if name != "label"}
    return json_event(unlabelled, impression=impression_id, **keys)


def json_click(impression_id, **keys):
    return json.dumps({"click": impression_id} | keys)


def clicked_ids(rows, ids):
    return [one for row, one in zip(rows, ids, strict=True) if row["label"]]


def show(daemon, rows, first_id=0):
    """Sends impressions with consecutive ids, and their clicks in the same message, so that the
    labels come out right under any window."""
    ids = range(first_id, first_id + len(rows))
    message = impressions(rows, ids, click_ids=id_bytes(clicked_ids(rows, ids)))
    return daemon.call("SendFeedback", message)


def close_windows(daemon):
    """Restarts with the short window, which stays. Returns the status once all are closed."""
    daemon.restart(*daemon.words, SHORT_WINDOW)
    return daemon.wait_for(impressions_waiting=0, clicks_waiting=0)

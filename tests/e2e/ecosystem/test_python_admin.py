"""`clickd.Admin`, by the state folder and by the port."""

from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from clickd import (
    Admin,
    ClickdError,
    Client,
    InvalidArgumentError,
    UnauthenticatedError,
    UnavailableError,
)

from support.traffic import BATCH, make_rows, moment


def test_every_command(serve, clickd, checkpoint, other_checkpoint, monkeypatch):
    """The folder's path is too long for a socket's address."""
    daemon = serve(clickd, "--from", checkpoint, state="s" * 120)
    monkeypatch.chdir(clickd.folder)
    admin = Admin(daemon.state.name)
    assert admin.status().keys() == daemon.command("status").keys()
    assert admin.save("copy")["digest"] == clickd.json("inspect", checkpoint)["digest"]
    assert (clickd.folder / "copy" / "manifest.json").exists()

    assert admin.pause() == {"learning": "paused"}
    daemon.send(make_rows(2 * BATCH))
    between = datetime.fromisoformat(moment()).astimezone(timezone(timedelta(hours=-7)))
    daemon.send(make_rows(BATCH))
    admin.resume(skip=True, until=between)
    daemon.wait_for(examples_dropped=2 * BATCH, examples_learned=BATCH)

    assert admin.forget("item", np.array([1, 2, 999]))["rows_forgotten"] == 2
    assert admin.forget("tags", "t1") == {"ids": 1, "rows_forgotten": 1}

    changes = {"train.batch_size": np.int64(8), "train.optimizer.lr": 1e-5}
    assert admin.load(other_checkpoint, set=changes, since=between)["step"] == 32
    assert admin.rollback()["step"] == 21
    with pytest.raises(ClickdError, match="absent"):
        admin.load("absent")
    for time in ("", datetime(2026, 3, 1)):
        with pytest.raises(InvalidArgumentError, match="until: "):
            admin.resume(skip=True, until=time)

    daemon.stop()
    with pytest.raises(UnavailableError, match=r"no daemon answers at .*admin\.sock"):
        admin.status()
    with pytest.raises(UnavailableError, match="No such file"):
        Admin("absent").status()


def test_the_port_needs_its_token(serve, clickd, checkpoint, monkeypatch):
    clickd.environment["CLICKD_ADMIN_TOKEN"] = "secret"
    daemon = serve(clickd, "--from", checkpoint, "--admin", "127.0.0.1:0")
    address = daemon.status()["admin"]
    monkeypatch.delenv("CLICKD_ADMIN_TOKEN", raising=False)
    with pytest.raises(InvalidArgumentError, match="needs the daemon's token"):
        Admin(address=address)
    monkeypatch.setenv("CLICKD_ADMIN_TOKEN", "secret\n")
    assert Admin(address=address).status()["step"] == 20
    with pytest.raises(UnauthenticatedError, match="refused the token"):
        Admin(address=address, token="other").pause()
    with pytest.raises(InvalidArgumentError, match="must be absolute"):
        Admin(address=address).save("here")

    mixed_up = "Client takes a daemon's --listen address, and Admin its --admin address"
    with pytest.raises(ClickdError, match=mixed_up):
        Admin(address=daemon.address).status()
    with Client(address) as client, pytest.raises(ClickdError, match=mixed_up):
        client.describe()

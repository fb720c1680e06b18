"""A learner and three replicas on a three-shard Cluster, under traffic, through one fault after
another. After each, every replica comes to give the learner's replies bit for bit."""

from support.fleet import Fleet, frozen
from support.program import wait_until
from support.redis_groups import Cluster


def kill_a_replica(fleet, cluster):
    with fleet.without(fleet.replicas[0]) as replica:
        replica.restart()  # which commits, so that the short history reaches back far enough
        fleet.send()
        fleet.converge([replica])
        replica.kill()
        fleet.send()
        replica.start()
    assert replica.status()["generations_followed"] == 0, "it goes on from its own store"


def kill_the_learner(fleet, cluster):
    with fleet.without(fleet.learner) as learner:
        learned = learner.status()["examples_learned"]
        learner.kill()
        learner.start()
        learner.wait_for(examples_learned=learned)


def fail_a_primary_over(fleet, cluster):
    cluster.fail_over()


def move_slots(fleet, cluster):
    def slot_of(key):
        return cluster.standby("CLUSTER", "KEYSLOT", key)

    step = fleet.learner.status()["step"]
    generations = fleet.learner.wait_for(published_step=step)["generations_published"]
    current = cluster("HGET", "clickd:{shop}:head", "generation").decode()
    target, keys = cluster.choose_target(), [f"clickd:shop:rows:{current}:{b}" for b in range(32)]
    keys = [key for key in keys if slot_of(key) != slot_of("{shop}")]
    moves = [cluster.begin_move(key, target) for key in keys if cluster.owner(key) is not target]
    fleet.send(batches=8)
    fleet.converge()
    for finish in moves:
        finish()
    cluster.begin_move("{shop}", target)()
    fleet.send(through=fleet.replicas[0])
    assert fleet.learner.status()["generations_published"] == generations, "nothing was lost"
    counts = b"".join(node("INFO", "errorstats") for node in cluster.primaries)
    assert b"errorstat_ASK" in counts and b"errorstat_MOVED" in counts


def empty_redis(fleet, cluster):
    generations = fleet.learner.status()["generations_published"]
    for node in cluster.primaries:
        node("FLUSHALL")
    fleet.learner.wait_for_status(lambda s: s["generations_published"] > generations, "a refill")


def leave_a_replica_behind(fleet, cluster):
    key = "clickd:{shop}:updates:" + cluster("HGET", "clickd:{shop}:head", "generation").decode()

    def number(command, *ends):
        return int(cluster(command, key, *ends, "COUNT", 1)[0][0].split(b"-")[0])

    with fleet.without(fleet.replicas[1]) as replica, frozen(replica.process):
        last_seen = number("XREVRANGE", "+", "-")
        wait_until(lambda: fleet.send() or number("XRANGE", "-", "+") > last_seen + 6, "a trim")
    wait_until(lambda: "no longer has the next update" in replica.log, "the gap to be seen")


def test_replicas_converge_after_each_fault(serve, clickd, checkpoint, other_checkpoint, tmp_path):
    def hot_load(fleet, cluster):
        fleet.learner.admin("Load", path=str(other_checkpoint), force=True)

    faults = [kill_a_replica, kill_the_learner, fail_a_primary_over, move_slots, empty_redis]
    settings = ["--set=fleet.history=32KiB", "--set=fleet.keep_old=200ms"]
    with Cluster(tmp_path) as cluster:
        fleet = Fleet(serve, clickd, cluster.url, checkpoint, *settings, replicas=3)
        with fleet.traffic() as traffic:
            for fault in [lambda *_: None, *faults, leave_a_replica_behind, hot_load]:
                fault(fleet, cluster)
                for through in [fleet.learner, *fleet.replicas]:
                    fleet.send(through)
                fleet.converge()
                traffic.check()

        assert all(node("DBSIZE") > 50 for node in cluster.primaries), "rows are spread"
        wait_until(lambda: len(cluster.keys("*:rows:*")) == 256, "old generations to go")
        wait_until(lambda: len(cluster.keys("*:updates:*")) == 1, "their updates to go")
        for daemon in [*fleet.replicas, fleet.learner]:
            daemon.wait_for(problems=[])
            daemon.stop()

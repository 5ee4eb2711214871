"""Each fault lasts as long as its `with` block, and none may stop the cluster for longer than a failover."""

from contextlib import contextmanager

from network import dropping, parted


@contextmanager
def kill_leader(site, leader, followers):
    leader.kill()
    yield
    leader.start()


def pause_leader(site, leader, followers):
    return leader.frozen()


def part_leader_from_etcd(site, leader, followers):
    return parted(site.hosts_of([leader]), site.etcd_hosts())


def part_leader_from_followers(site, leader, followers):
    return parted(site.hosts_of([leader]), site.hosts_of(followers))


def part_leader_from_one_follower(site, leader, followers):
    return parted(site.hosts_of([leader]), site.hosts_of(followers[:1]))


def part_leader_from_all_but_clients(site, leader, followers):
    return parted(site.hosts_of([leader]), site.hosts_of(followers) + site.etcd_hosts())


def drop_what_leader_sends(site, leader, followers):
    """To etcd as well, which then takes its proposals only when the fault ends."""
    return dropping(site.hosts_of([leader]), site.hosts_of(followers) + site.etcd_hosts())


def drop_what_leader_receives(site, leader, followers):
    return dropping(site.hosts_of(followers), site.hosts_of([leader]))


@contextmanager
def stop_etcd(site, leader, followers):
    for member in site.etcd:
        member.kill()
    yield
    for member in site.etcd:
        member.start()
    site.await_etcd()


@contextmanager
def wipe_follower(site, leader, followers):
    followers[0].kill()
    followers[0].wipe()
    yield
    followers[0].start()


SHORT_RUN = [
    kill_leader,
    pause_leader,
    part_leader_from_etcd,
    part_leader_from_followers,
    drop_what_leader_sends,
    stop_etcd,
    wipe_follower,
]
ALL = [*SHORT_RUN, part_leader_from_one_follower, part_leader_from_all_but_clients, drop_what_leader_receives]
# Clients can only get on once another node leads.
DEPOSING = {
    kill_leader,
    pause_leader,
    part_leader_from_followers,
    part_leader_from_all_but_clients,
    drop_what_leader_sends,
    drop_what_leader_receives,
}

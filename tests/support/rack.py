"""Real hosts for tests: each a network namespace with its own sshd, on a control network.

Nothing here has an interface to the outside, and all ends with the rack's first process.
"""

import ctypes
import os
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

SSHD = "/usr/sbin/sshd"
USER = "tester"
_CLONE_NEWNET = 0x40000000

needs_sshd = pytest.mark.skipif(
    os.geteuid() != 0 or not all(map(shutil.which, (SSHD, "ssh", "sudo", "tcpdump"))),
    reason="needs root, openssh-server, openssh-client, sudo and tcpdump",
)

_HOST = """
mount -t tmpfs none /run; mount -t tmpfs none /home; mkdir /run/sshd
install -d -o {user} /home/{user}; install -m 644 key.pub /run/authorized_keys
ip link set dev lo up; echo $$ > {name}.pid
exec {sshd} -D -e -f "$PWD/sshd_config" 2> {name}.log
"""
_SSHD_CONFIG = """
HostKey {folder}/host_key
AuthorizedKeysFile /run/authorized_keys
PidFile none
UsePAM no
StrictModes no
PasswordAuthentication no
MaxStartups 200
Subsystem sftp internal-sftp
"""


class Rack:
    """`segments` join (host, interface) pairs: two by a cable, more by a switch."""

    def __init__(self, folder, segments, hubs=(), spare_hosts=(), lifetime_s=600):
        self.folder, self.segments, self.hubs = Path(folder), segments, hubs
        names = [host for segment in [*segments, *hubs] for host, _ in segment] + list(spare_hosts)
        self.control = {name: f"192.168.77.{n + 2}" for n, name in enumerate(dict.fromkeys(names))}
        self.lifetime_s = lifetime_s

    def __enter__(self):
        self._write_files()
        isolate = "unshare --net --mount --pid --fork --kill-child --mount-proc sh -e rack.sh"
        self._holder = subprocess.Popen(
            isolate.split(), cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"ready\n"
        return self

    def __exit__(self, *_):
        self._holder.communicate(timeout=30)

    def _write_files(self):
        folder = self.folder
        folder.mkdir(parents=True, exist_ok=True)
        for key in ("key", "host_key"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(keygen, check=True)
        account = f"{USER}:*:47110:47110::/home/{USER}:/bin/sh\n"
        (folder / "passwd").write_text(Path("/etc/passwd").read_text() + account)
        (folder / "passwd").chmod(0o644)
        (folder / "sudoers").write_text(f"Defaults !fqdn\n{USER} ALL=(root) NOPASSWD: ALL\n")
        (folder / "sudoers").chmod(0o440)
        (folder / "sshd_config").write_text(_SSHD_CONFIG.format(folder=folder))
        (folder / "known_hosts").write_text(f"192.168.77.* {(folder / 'host_key.pub').read_text()}")
        (folder / "hosts.conf").write_text(
            "".join(f"Host {name}\n HostName {at}\n" for name, at in self.control.items())
        )
        (folder / "ssh_config").write_text(
            f"Include {folder}/hosts.conf\nHost *\n User {USER}\n IdentityFile {folder}/key\n"
            f" UserKnownHostsFile {folder}/known_hosts\n"
        )
        (folder / "rack.sh").write_text("\n".join(self._script()))

    def _script(self):
        yield "mount --bind passwd /etc/passwd; mount --bind sudoers /etc/sudoers"
        yield "ip link set dev lo up; ip link add name control type bridge"
        yield "ip address add 192.168.77.1/24 dev control; ip link set dev control up"
        for name in self.control:
            line = _HOST.format(name=name, user=USER, sshd=SSHD)
            yield f"unshare --net --mount sh -ec {shlex.quote(line)} >/dev/null &"
        for number, (name, address) in enumerate(self.control.items()):
            yield f"until grep -qs listening {name}.log; do kill -0 $!; sleep 0.02; done"
            yield from self._plug(name, "control", "control", f"c{number}")
            yield f"nsenter -n -t $(cat {name}.pid) ip address add {address}/24 dev control"
        for number, segment in enumerate([*self.segments, *self.hubs]):
            # A switch that remembers nothing sends every frame to every port.
            memory = "ageing_time 0" if segment in self.hubs else ""
            yield f"ip link add name switch{number} type bridge {memory}"
            yield f"ip link set dev switch{number} up"
            for port, (name, interface) in enumerate(segment):
                yield from self._plug(name, interface, f"switch{number}", f"s{number}p{port}")
        yield f"echo ready; exec timeout {self.lifetime_s} cat"

    def _plug(self, name, interface, switch, port):
        pid = f"$(cat {name}.pid)"
        yield f"ip link add name {port} type veth peer name {interface} netns {pid}"
        yield f"ip link set dev {port} master {switch} up"
        yield f"nsenter -n -t {pid} ip link set dev {interface} up"

    def command(self, name):
        """Words that run a command as root on that host, behind SSH's back."""
        pid = (self.folder / f"{name}.pid").read_text().strip()
        rack = f"/proc/{self._holder.pid}/ns"
        outer = ["nsenter", f"--pid={rack}/pid_for_children", f"--mount={rack}/mnt"]
        return [*outer, "nsenter", "--net", "--mount", "--target", pid]

    def run(self, name, line):
        words = [*self.command(name), "sh", "-ec", line]
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout

    def state(self, name, node):
        """All that a run could leave behind on that host."""
        return self.run(
            name,
            "ip -4 -brief address; ip -brief link; ip -4 route; ip neighbour show nud permanent\n"
            "grep -r '' /proc/sys/net/ipv4/tcp_[a-eg-z]* /proc/sys/net/ipv4/conf/*/forwarding\n"
            "for each in $(ip -o link | awk -F'[: @]+' '$2 != \"lo\" {print $2}'); do\n"
            # The kernel removes a dead namespace's veth pair in its own time, perhaps just now.
            f"  {node} offloads $each --show || if ip link show dev $each; then exit 1; fi; done\n"
            "pgrep -l --ns $$ --nslist net . | grep -E 'satbed|iperf3|ping|tcpdump' || true\n"
            "find /home /run/satbed -name 'run.*' -o -name undo 2>/dev/null || true",
        )

    def await_state(self, name, node, wanted, timeout_s=30):
        deadline = time.monotonic() + timeout_s
        while self.run(name, "ls /run/satbed 2>/dev/null || true").split() not in ([], ["lock"]):
            assert time.monotonic() < deadline, f"{name} is still taken"
            time.sleep(0.2)
        while (state := self.state(name, node)) != wanted and time.monotonic() < deadline:
            time.sleep(0.2)
        assert state == wanted

    def inventory(self, hosts, **more):
        path = self.folder / "inventory.yaml"
        content = {"testbed": "rack", "ssh_config": "ssh_config", "hosts": hosts} | more
        path.write_text(yaml.safe_dump(content, sort_keys=False))
        return path

    @contextmanager
    def as_controller(self):
        """Moves this thread, and all that it starts, onto the control network."""
        libc = ctypes.CDLL(None, use_errno=True)
        with (
            Path("/proc/thread-self/ns/net").open() as home,
            Path(f"/proc/{self._holder.pid}/ns/net").open() as rack,
        ):
            assert libc.setns(rack.fileno(), _CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert libc.setns(home.fileno(), _CLONE_NEWNET) == 0


CHAIN = [
    "pep-world",
    "coder-world",
    "titrator-world",
    "link",
    "titrator-island",
    "coder-island",
    "pep-island",
]


def full_rack(folder, servers=4, clients=8, **options):
    """The published shape: servers, seven hosts in a chain, and clients. Gives its hosts too."""
    world = [f"server{number + 1}" for number in range(servers)]
    island = [f"client{number + 1}" for number in range(clients)]
    hosts = {name: {"roles": ["server"], "interface": "lan"} for name in world}
    hosts |= {
        name: {"roles": [name], "world_side": "west", "island_side": "east"} for name in CHAIN
    }
    hosts |= {name: {"roles": ["client"], "interface": "lan"} for name in island}
    segments = [
        [*((name, "lan") for name in world), (CHAIN[0], "west")],
        *([(CHAIN[index], "east"), (CHAIN[index + 1], "west")] for index in range(6)),
        [(CHAIN[-1], "east"), *((name, "lan") for name in island)],
    ]
    return Rack(folder, segments, **options), hosts

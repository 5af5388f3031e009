"""Find the system's programs that the tests need, and install those that are missing.

python -m scripts.programs redis-server java mvn chromium nginx prometheus
"""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable

# For each package manager, the package that holds each program.
PACKAGES = {
    "apt-get": {
        "redis-server": "redis-server",
        "java": "default-jre-headless",
        "mvn": "maven",
        "chromium": "chromium-headless-shell | chromium",
        "nginx": "nginx",
        "prometheus": "prometheus",  # with promtool
        "prometheus-alertmanager": "prometheus-alertmanager",
        "kcat": "kcat",
    },
    "dnf": {
        "redis-server": "redis",
        "java": "java-latest-openjdk-headless",
        "mvn": "maven",
        "chromium": "chromium",
        "nginx": "nginx",
    },
    "brew": {
        "redis-server": "redis",
        "java": "temurin",
        "mvn": "maven",
        "chromium": "chromium",
        "nginx": "nginx",
    },
}

# The names that a program may have, the best first.
_NAMES = {
    "chromium": ["chromium-headless-shell", "chromium"],  # the shell takes a third less CPU
    "nginx": ["nginx", "/usr/sbin/nginx"],  # Debian puts it on no PATH but root's
    "prometheus-alertmanager": ["prometheus-alertmanager", "alertmanager"],
}

# Debian would start these at once and at every boot, listening on all addresses.
_SERVICES = ("prometheus", "prometheus-alertmanager")
# Few tests need these. They go last and by themselves, so that their failure costs no other.
_LAST = (*_SERVICES, "kcat")


class Missing(Exception):
    """A program or a download cannot be had on this machine."""


def _which(program: str) -> str | None:
    return next(filter(None, map(shutil.which, _NAMES.get(program, [program]))), None)


def find(program: str) -> str:
    """The path of a program on PATH."""
    path = _which(program)
    if path is None:
        raise Missing(f"{program} is not on PATH; install it, or let `make test` do so")
    return path


def install_missing(programs: Iterable[str]) -> None:
    """Install those of `programs` that are not on PATH. Everything said goes to standard error."""
    missing = [program for program in programs if not _which(program)]
    if not missing:
        return
    names = ", ".join(missing)
    manager = next((name for name in PACKAGES if shutil.which(name)), None)
    if manager is None:
        raise Missing(f"{names}: not on PATH, and none of {', '.join(PACKAGES)} is here to help")
    print(f"Not on PATH: {names}. Installing with {manager}.", file=sys.stderr)
    packages = [PACKAGES[manager][program] for program in missing if program in PACKAGES[manager]]
    for command in _commands(manager, packages) if packages else ():
        print(f"+ {shlex.join(command)}", file=sys.stderr, flush=True)
        if not shutil.which(command[0]) or subprocess.run(command, stdout=2).returncode:
            left = ", ".join(program for program in missing if not _which(program))
            raise Missing(f"`{shlex.join(command)}` failed; install {left or names} by hand")
    if others := [program for program in missing if program not in PACKAGES[manager]]:
        raise Missing(f"install {', '.join(others)} by hand")


def _commands(manager: str, packages: list[str]) -> list[list[str]]:
    if manager == "brew":
        return [["brew", "install", *packages]]
    root = [] if os.geteuid() == 0 else ["sudo"]
    if manager == "dnf":
        return [[*root, "dnf", "install", "-y", *packages]]
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    install = [*apt, "satisfy", "-y", "--no-install-recommends"]
    commands = [[*apt, "update"]]
    if first := [package for package in packages if package not in _LAST]:
        commands.append([*install, *first])
    units = [f"{package}.service" for package in packages if package in _SERVICES]
    if units and shutil.which("systemctl"):  # it only makes links, and needs no running systemd
        commands.append([*root, "systemctl", "mask", *units])
    if last := [package for package in packages if package in _LAST]:
        commands.append([*install, *last])
    return commands


if __name__ == "__main__":
    try:
        install_missing(sys.argv[1:])
    except Missing as error:
        sys.exit(str(error))

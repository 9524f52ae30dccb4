"""The command, in a Python that can neither open a connection nor start another program such as Node."""

import sys
from importlib.metadata import entry_points


def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system", "os.exec"):
        raise SystemExit(f"The command tried {event}{arguments}")


if __name__ == "__main__":
    sys.addaudithook(forbid)
    entry_points(group="console_scripts")["tokenfields"].load()()

"""Opens listening sockets in the sandbox, hands them to the service, and becomes the program.

Usage: listeners HANDOVER ADDRESS:PORT[,ADDRESS:PORT...] PROGRAM [ARGUMENT...]

HANDOVER is the path of the service's Unix socket. The program starts only after the service has
answered there. This file is run as a script, and may import only the standard library.
"""

import os
import signal
import socket
import sys

_CANNOT_START = 127
_BACKLOG = 1024


def hand_over(handover: str, addresses: list[str]) -> None:
    with socket.socket(socket.AF_UNIX) as service:
        service.connect(handover)
        for address in addresses:
            host, _, port = address.rpartition(":")
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, int(port)), family=family, backlog=_BACKLOG) as server:
                socket.send_fds(service, [b"!"], [server.fileno()])
            if not service.recv(1):
                raise ConnectionError("The service did not take the socket.")


def become(argv: list[str]) -> None:
    # Python ignores these signals, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(_CANNOT_START)


if __name__ == "__main__":
    try:
        hand_over(sys.argv[1], sys.argv[2].split(","))
    except OSError as error:
        sys.exit(str(error))
    become(sys.argv[3:])

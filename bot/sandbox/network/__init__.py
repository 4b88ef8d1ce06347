"""Gives a sandbox a network of its own, whose only way out is a proxy in the service.

bubblewrap makes a network namespace that has nothing but its own loopback. The first thing to run
there is `listeners`, which opens listening sockets, hands them to the service, and then becomes the
program. A socket stays in the namespace where it was made, so the service accepts the sandbox's
connections directly. No relay runs inside, and no port is opened on the host.

One socket is the HTTP `proxy`, which the usual variables name. Each of the others stands for one
port of the host's loopback that the sandbox may reach, such as the model's. For every connection,
`outbound` asks the `allowlist`, resolves the name, and connects to an address that was checked.
`namespace` puts these parts together.
"""

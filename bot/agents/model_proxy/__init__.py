"""The model's proxy, which keeps an agent's key outside its sandbox and counts what it spends.

Each turn gets a server of its own on loopback (`server`), which ends with the turn. In the agent's
settings, the key is replaced by a stand-in, and the vendor's address by the server's (`stand_in`).
The server's address contains a random part, so no other program on the machine can use it.

A request is forwarded if it is a model call (`vendors`), asks for nothing that is forbidden
(`screening`), and the run has money left (`meter`). It leaves with the real key. The answer is
passed on piece by piece, while its token counts are read (`usage`) and then priced (`prices`).
"""

"""The workstation's end of the talk with guest/agent.c."""

import os
import socket
import struct
import time
from typing import IO

REQUEST = struct.Struct("<III")
REPLY = struct.Struct("<II")
REPLY_STATUS, REPLY_STDOUT = 0, 1


class Agent:
    """Raises TimeoutError past a deadline of time.monotonic(), ConnectionError if QEMU ends."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def close(self) -> None:
        self._connection.close()

    def _allow_until(self, deadline: float) -> None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._connection.settimeout(min(left, 1e9))

    def _receive(self, size: int, deadline: float) -> bytes:
        data = bytearray()
        while len(data) < size:
            self._allow_until(deadline)
            chunk = self._connection.recv(size - len(data))
            if not chunk:
                raise ConnectionResetError
            data += chunk
        return bytes(data)

    def wait_for_boot(self, deadline: float) -> None:
        self._receive(REPLY.size, deadline)

    def send(self, script: str, uid: int, stdin: bytes, deadline: float) -> None:
        text = os.fsencode(script)
        self._allow_until(deadline)
        self._connection.sendall(REQUEST.pack(uid, len(text), len(stdin)) + text + stdin)

    def collect(self, stdout: IO[bytes], stderr: IO[bytes], deadline: float) -> int:
        """Passes the script's output on as it comes, and returns its exit status."""
        while True:
            kind, value = REPLY.unpack(self._receive(REPLY.size, deadline))
            if kind == REPLY_STATUS:
                return int(value)
            stream = stdout if kind == REPLY_STDOUT else stderr
            stream.write(self._receive(value, deadline))
            stream.flush()

"""A client of QEMU's machine protocol, QMP."""

import json
import socket
from typing import Any

from .errors import BoardError


class Monitor:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lines = connection.makefile("rb")
        self._migration_status = ""

    def close(self) -> None:
        self._lines.close()
        self._connection.close()

    def _receive(self) -> Any:
        line = self._lines.readline()
        if not line:
            raise ConnectionResetError
        message = json.loads(line)
        if message.get("event") == "MIGRATION":
            self._migration_status = message["data"]["status"]
        return message

    def execute(self, command: str, arguments: dict[str, object] | None = None) -> Any:
        request = {"execute": command, "arguments": arguments or {}}
        self._connection.sendall(json.dumps(request).encode())
        while True:
            message = self._receive()
            if "error" in message:
                raise BoardError(f"QEMU refused {command}: {message['error']['desc']}")
            if "return" in message:
                return message["return"]

    def migrate(self, command: str, uri: str) -> None:
        """Saves or loads the devices' state. The memory is left out: it is a file already."""
        capabilities = [{"capability": name, "state": True}
                        for name in ("events", "x-ignore-shared")]
        self.execute("migrate-set-capabilities", {"capabilities": capabilities})
        self.execute(command, {"uri": uri})
        while self._migration_status != "completed":
            if self._migration_status == "failed":
                raise BoardError(f"QEMU failed to {command} with {uri}")
            self._receive()

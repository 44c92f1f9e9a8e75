"""Messages between a worker and its hosts. Both run the same Python, so code objects can travel as they are."""

import marshal
import os
from typing import Any


class Wire:
    def __init__(self, reading: int, writing: int) -> None:
        self.reading, self.writing = reading, writing

    def send(self, message: Any) -> None:
        body = marshal.dumps(message)
        data = memoryview(len(body).to_bytes(8, "little") + body)
        while data:
            data = data[os.write(self.writing, data) :]

    def receive(self) -> Any:
        return marshal.loads(self._exactly(int.from_bytes(self._exactly(8), "little")))

    def close(self) -> None:
        os.close(self.reading)
        os.close(self.writing)

    def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := os.read(self.reading, size - len(data))):
                raise EOFError("the other process is gone")
            data += more
        return data

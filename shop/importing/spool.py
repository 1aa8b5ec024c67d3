"""Long descriptions wait on disk during an import, where they would be most of its memory."""

from hashlib import blake2b
from typing import IO


class Spool:
    """Gives each text a short token. Equal texts have equal tokens, and "" stands for itself."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, int] = {}
        self._size, self._reading = 0, False

    def put(self, text: str) -> str:
        if not text:
            return ""
        data = text.encode()
        token = blake2b(data, digest_size=10).hexdigest()
        if token not in self._places:
            if self._reading:  # a seek would flush each write
                self._file.seek(self._size)
            self._places[token], self._reading = self._size, False
            self._size += self._file.write(len(data).to_bytes(4) + data)
        return token

    def get(self, token: str) -> str:
        if not token:
            return ""
        self._file.seek(self._places[token])
        self._reading = True
        return self._file.read(int.from_bytes(self._file.read(4))).decode()

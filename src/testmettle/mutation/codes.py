"""The code that ends a mutation's identification: the SHA-256 of the subject's text before and after the edit."""

import hashlib

from ..model.subjects import Edit

# Hexadecimal digits. Two mutations of one subject seldom share them, and then the later keeps its whole digest.
CODE_LENGTH = 8
# Characters between two saved states of the hash. Hashing this many takes about as long as making an edit.
_STRIDE = 1024


class Codes:
    """Names the edits of one subject."""

    def __init__(self, source: str) -> None:
        self._source = source
        state = hashlib.sha256(f"{source}\0".encode())
        self._states = []  # All mutations start alike, so the text before an edit is hashed only once.
        for start in range(0, len(source) + 1, _STRIDE):
            self._states.append(state.copy())
            state.update(source[start : start + _STRIDE].encode())
        self._seen = {state.hexdigest()}
        self._taken: set[str] = set()

    def digest_if_new(self, edit: Edit) -> str | None:
        """Hash an edit. Give None if it makes the same text as the original or as an earlier edit."""
        stride = edit.offset // _STRIDE
        state = self._states[stride].copy()
        state.update((self._source[stride * _STRIDE : edit.offset] + edit.inserted).encode())
        state.update(self._source[edit.offset + edit.removed :].encode())
        if (digest := state.hexdigest()) in self._seen:
            return None
        self._seen.add(digest)
        return digest

    def take(self, digest: str) -> str:
        """Shorten a digest to a code that no other mutation of the subject has."""
        code = digest if digest[:CODE_LENGTH] in self._taken else digest[:CODE_LENGTH]
        self._taken.add(code)
        return code

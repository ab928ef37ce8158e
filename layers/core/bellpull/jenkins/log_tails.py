"""Reads the end of a log in bounded memory. It returns whole lines only."""

from collections.abc import Iterator

from bellpull.jenkins.api import Jenkins

#: The most of a log that is streamed. Graph View cannot give the end of a log without the rest.
MAX_STREAMED_BYTES = 16_000_000


def progressive_tail(jenkins: Jenkins, owner_path: str, most_bytes: int) -> str:
    """Returns the end of the log of a build or a step.

    It asks for the size first, because a `start` beyond the end would bring the whole log.
    """
    path = f"{owner_path}/logText/progressiveText"
    most_sent = 2 * most_bytes  # Jenkins sends each line end as two bytes.
    with jenkins.open("GET", path, params={"start": 0}) as response:
        size = response.headers.get("X-Text-Size", "")
        if not size.isdigit() or int(size) <= most_bytes:
            return tail_of(response.chunks(MAX_STREAMED_BYTES), most_sent)
    with jenkins.open("GET", path, params={"start": int(size) - most_bytes}) as response:
        return without_first_line(tail_of(response.chunks(MAX_STREAMED_BYTES), most_sent))


def tail_of(chunks: Iterator[bytes], most_bytes: int) -> str:
    tail, size = bytearray(), 0
    for chunk in chunks:
        size += len(chunk)
        tail += chunk
        del tail[:-most_bytes]
    text = tail.decode(errors="replace")
    return without_first_line(text) if size > most_bytes else text


def without_first_line(text: str) -> str:
    """Drops the first line of a text that was cut. It could hold half a secret, which no pattern knows."""
    return text.partition("\n")[2]

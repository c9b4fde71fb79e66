"""What the demo streams once its own show is over, so that the live page has something to show."""

from collections import deque
from collections.abc import Iterator
from itertools import cycle

from byline.posts.batch import Posts
from byline_agents.demo.addresses import Address, batch

_SENTENCES = 20  # for each author
_STRIDE = 4  # rounds between an author's sentences, which is slow enough to follow


def rounds(addresses: list[Address], read: int) -> Iterator[Posts]:
    """A new author joins in each round, without end. Once all have spoken, they start again."""
    speaking = deque[Address](maxlen=_SENTENCES * _STRIDE)
    for passage in cycle(_passages(addresses, read)):
        speaking.appendleft(passage)
        due = enumerate(list(speaking)[::_STRIDE])
        yield batch(each.post(sentence) for sentence, each in due if sentence < len(each.sentences))


def _passages(addresses: list[Address], read: int) -> list[Address]:
    """What follows the sentences already read, in parts. A president's are spread apart."""
    mixed = [each for first in range(9) for each in addresses[first::9]]
    longest = max(len(address.sentences) for address in addresses)
    return [
        address._replace(name=f"{address.name} part {part}", sentences=sentences)
        for part, start in enumerate(range(read, longest, _SENTENCES), 2)
        for address in mixed
        if (sentences := address.sentences[start : start + _SENTENCES])
    ]

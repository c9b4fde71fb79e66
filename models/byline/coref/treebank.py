"""Documents in CoNLL-U, whose mentions are marked by `Entity=` brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from conllu.exceptions import ParseException
from conllu.parser import parse_dict_value, parse_id_value, parse_int_value, parse_pair_value

from byline.errors import BylineError

MAX_MENTIONS = 5_000  # in a document, since every two make a pair
MAX_PAIRS = 200_000_000  # in a folder

_COLUMNS = 10
_BRACKET = re.compile(r"\((?P<opens>[^()-]+)[^()]*\)?|(?P<closes>[^()]+)\)")


@dataclass(eq=False, slots=True)
class Word:
    line: int
    sentence: int
    number: int  # in its sentence, from 1
    form: str
    lemma: str
    tag: str
    features: dict[str, str | None]
    head: int  # its parent's number; 0 for the root
    full_relation: str
    parent: "Word | None" = None
    depth: int = 0
    dependents: list["Word"] = field(default_factory=list)

    @property
    def relation(self) -> str:
        """Without its subtype."""
        return self.full_relation.partition(":")[0]


class Span(NamedTuple):
    start: int
    end: int
    entity: str


class Document(NamedTuple):
    name: str
    place: str  # for messages
    words: list[Word]
    spans: list[Span]  # by start, the longer first


def read_folder(folder: Path) -> list[Document]:
    """The documents in a folder's `.conllu` files."""
    if not folder.is_dir():
        raise BylineError(f"{folder}: not a folder; name one that holds .conllu files")
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".conllu")
    documents: dict[str, Document] = {}
    for each in (each for path in files if path.name[0] != "." for each in read_file(path)):
        if (first := documents.setdefault(each.name, each)) is not each:
            raise BylineError(f"{each.place}: {each.name} is also at {first.place}; rename one")
    if not documents:
        raise BylineError(f"{folder}: no .conllu file in it; name the folder that holds them")
    pairs = sum(len(each.spans) * (len(each.spans) - 1) // 2 for each in documents.values())
    if pairs > MAX_PAIRS:
        raise BylineError(
            f"{folder}: {pairs:,} pairs of mentions, over the limit of {MAX_PAIRS:,}; "
            "use fewer or shorter documents"
        )
    return list(documents.values())


def read_file(path: Path) -> list[Document]:
    """A file's only document is named by the file's stem; several, by their `# newdoc id`."""
    drafts = [_Draft(path, 1)]
    for number, line in _lines(path):
        if not line.strip():
            drafts[-1].end_sentence()
        elif not line.startswith("#"):
            drafts[-1].add(number, line)
        else:
            key, value = parse_pair_value(line[1:])
            if key in ("newdoc", "newdoc id"):
                drafts.append(_Draft(path, number, value))
            elif key == "global.Entity" and (value or "").split("-")[0] not in ("eid", "GRP"):
                raise _fault(path, number, "entities' first field is not eid or GRP; put ids first")
    drafts = [draft for draft in drafts if draft.words] or drafts[:1]
    if len(drafts) == 1:
        return [drafts[0].finished(path.stem)]
    return [each.finished(each.name or f"{path.stem}-{n}") for n, each in enumerate(drafts, 1)]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            yield number, line.decode().removeprefix("\ufeff")  # joined files have several marks
        except UnicodeDecodeError as error:
            raise _fault(path, number, "not UTF-8 text; save it as UTF-8") from error


def _fault(path: Path, line: int, message: str) -> BylineError:
    return BylineError(f"{path}, line {line}: {message}")


class _Draft:
    """A document, as far as it has been read."""

    def __init__(self, path: Path, line: int, name: str | None = None) -> None:
        self.path, self.line, self.name = path, line, name
        self.words: list[Word] = []
        self._spans: list[Span] = []
        self._open: dict[str, list[tuple[int, int]]] = {}  # by entity, each start and its line
        self._sentence: list[Word] = []
        self._sentences = 0

    def add(self, line: int, text: str) -> None:
        cells, start = text.strip().split("\t"), len(self.words)
        if len(cells) != _COLUMNS:
            problem = f"{len(cells)} of {_COLUMNS} columns; give them all, with tabs between"
            raise _fault(self.path, line, problem)
        try:
            number, head = parse_id_value(cells[0]), parse_int_value(cells[6])
        except ParseException as error:
            raise _fault(self.path, line, "ID or HEAD is not a number; correct it") from error
        if not isinstance(number, tuple):  # as for a multiword token or an empty node
            self._add_word(line, number, head, cells)
        self._add_brackets(line, start, (parse_dict_value(cells[9]) or {}).get("Entity") or "")

    def end_sentence(self) -> None:
        """Join the words into a tree."""
        words, self._sentence = self._sentence, []
        self._sentences += bool(words)
        for word in words:
            if not 0 <= word.head <= len(words):
                problem = f"HEAD {word.head} is not in its sentence; give 0 to {len(words)}"
                raise _fault(self.path, word.line, problem)
            if word.head:
                word.parent = words[word.head - 1]
                word.parent.dependents.append(word)
        reached = [word for word in words if word.parent is None]
        for word in reached:
            word.depth = word.parent.depth + 1 if word.parent else 0
            reached.extend(word.dependents)
        if lost := [word.line for word in set(words) - set(reached)]:
            problem = "the HEADs from here run in a cycle; make them lead to the root, 0"
            raise _fault(self.path, min(lost), problem)

    def finished(self, name: str) -> Document:
        self.end_sentence()
        if unclosed := [(line, key) for key, stack in self._open.items() for _, line in stack]:
            line, entity = min(unclosed)
            problem = f"a mention of entity {entity} is never closed; end it with `{entity})`"
            raise _fault(self.path, line, problem)
        if not self._spans:
            problem = "no `Entity=` annotation in this document; mark its mentions or remove it"
            raise _fault(self.path, self.line, problem)
        spans = sorted(self._spans, key=lambda span: (span.start, -span.end))
        return Document(name, f"{self.path}, line {self.line}", self.words, spans)

    def _add_word(self, line: int, number: int | None, head: int | None, cells: list[str]) -> None:
        _, form, lemma, tag, _, features, _, relation, _, _ = cells
        if number != (due := len(self._sentence) + 1):
            problem = f"ID {cells[0]} where {due} is due; look for a lost word or blank line"
            raise _fault(self.path, line, problem)
        if head is None or "_" in (tag, relation):
            raise _fault(self.path, line, "UPOS, HEAD or DEPREL is missing; parse the text first")
        lemma = form if lemma == "_" else lemma
        found = parse_dict_value(features) or {}
        self.words.append(Word(line, self._sentences, due, form, lemma, tag, found, head, relation))
        self._sentence.append(self.words[-1])

    def _add_brackets(self, line: int, start: int, value: str) -> None:
        if _BRACKET.sub("", value):
            problem = f"cannot read Entity={value}; open a mention with `(ID`, close it with `ID)`"
            raise _fault(self.path, line, problem)
        for bracket in _BRACKET.finditer(value):
            entity = bracket["opens"] or bracket["closes"]
            stack = self._open.setdefault(entity, [])
            if "[" in entity:
                raise _fault(self.path, line, f"{entity} is a mention in parts; make it one span")
            if bracket["opens"]:
                stack.append((start, line))
            elif not stack:
                problem = f"`{entity})` closes no mention; open one with `({entity}`, or remove it"
                raise _fault(self.path, line, problem)
            # A mention of empty nodes alone has no words, and is left out.
            if bracket[0].endswith(")") and (first := stack.pop()[0]) < len(self.words):
                self._spans.append(Span(first, len(self.words), entity))
        if len(self._spans) > MAX_MENTIONS:
            problem = f"over {MAX_MENTIONS:,} mentions in one document; divide it with `# newdoc`"
            raise _fault(self.path, line, problem)

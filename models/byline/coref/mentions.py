"""What a mention's words and their tree say of it. An empty string stands for unknown."""

from typing import NamedTuple

from byline.coref.treebank import Document, Span, Word

_TITLES = {
    **dict.fromkeys(("mr", "sir", "lord", "king"), "Masc"),
    **dict.fromkeys(("mrs", "ms", "miss", "lady", "queen"), "Fem"),
}
_MODIFIERS = {"nmod", "compound", "flat", "amod", "nummod", "conj"}
_NOMINALS = {"NOUN", "PROPN", "PRON", "NUM"}


class Mention(NamedTuple):
    span: Span
    words: list[Word]
    head: Word

    @property
    def dependents(self) -> list[Word]:
        """The head's, inside the span."""
        return [word for word in self.words if word.parent is self.head]

    @property
    def is_pronoun(self) -> bool:
        return self.head.tag == "PRON"

    @property
    def is_name(self) -> bool:
        return self.head.tag == "PROPN"

    @property
    def is_title(self) -> bool:
        head = self.head
        capitalised = head.tag == "NOUN" and head.form[:1].isupper() and head.number > 1
        return head.full_relation == "nmod:desc" or (capitalised and len(self.words) == 1)

    @property
    def opening(self) -> str:
        return self.words[0].form.lower()

    @property
    def string(self) -> str:
        forms = (word.form.lower() for word in self.words if word.tag not in ("DET", "PUNCT"))
        return " ".join(form for form in forms if form != "'s") or self.head.form.lower()

    @property
    def number(self) -> str:
        number = self.head.features.get("Number") or ""
        joined = any(word.relation == "conj" for word in self.dependents)
        return "Plur" if joined or number == "Ptan" else number

    @property
    def person(self) -> str:
        return (self.is_pronoun and self.head.features.get("Person")) or "3"

    @property
    def gender(self) -> str:
        if self.is_pronoun:
            gender = self.head.features.get("Gender") or ""
            return gender if gender in ("Masc", "Fem", "Neut") else ""
        forms = (word.form.lower().removesuffix(".") for word in (self.head, *self.dependents))
        return next((_TITLES[form] for form in forms if form in _TITLES), "")

    @property
    def animate(self) -> str:
        if self.gender in ("Masc", "Fem") or self.person in ("1", "2"):
            return "yes"
        if self.is_name:
            return "yes" if self._name_parts("flat") else ""
        return "" if self.is_pronoun and self.number == "Plur" else "no"

    @property
    def name_words(self) -> frozenset[str]:
        parts = self.head, *self._name_parts("flat", "compound")
        return frozenset(word.form.lower() for word in parts)

    @property
    def initials(self) -> str:
        letters = (word.form[:1] for word in self.words if word.tag != "DET")
        return "".join(filter(str.isupper, letters))

    @property
    def top(self) -> Word:
        """The head of the largest noun phrase around it."""
        word = self.head
        while word.relation in _MODIFIERS and word.parent and word.parent.tag in _NOMINALS:
            word = word.parent
        return word

    @property
    def has_copula(self) -> bool:
        return any(word.relation == "cop" for word in self.head.dependents)

    @property
    def has_preposition(self) -> bool:
        return any(word.relation == "case" and word.tag == "ADP" for word in self.head.dependents)

    def _name_parts(self, *relations: str) -> list[Word]:
        return [
            word for word in self.dependents if word.tag == "PROPN" and word.relation in relations
        ]


def mentions_of(document: Document) -> list[Mention]:
    """A head is the word nearest the root, with punctuation last, and the leftmost on a tie."""
    spanned = ((span, document.words[span.start : span.end]) for span in document.spans)
    return [
        Mention(span, words, min(words, key=lambda word: (word.tag == "PUNCT", word.depth)))
        for span, words in spanned
    ]

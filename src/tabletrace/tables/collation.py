"""Which texts a source database takes for equal."""

from string import ascii_lowercase, ascii_uppercase

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.tables.database import literal

LOWER_CASE = dict(zip(ascii_uppercase, ascii_lowercase, strict=True))


class Collation(BaseModel):
    """Two cells of a column are equal in the source when they have the same key."""

    model_config = ConfigDict(frozen=True)

    ignores_case: bool = Field(description="Whether A to Z equal a to z.")
    letters: dict[str, str] = Field(
        {}, description="The column's other letters that equal something else, as É does e."
    )
    is_ascii: bool = Field(False, description="Whether the cells are all ASCII, which allows simpler SQL.")

    def shared_with(self, other: "Collation | None") -> "Collation":
        """For comparing the cells of two columns, each of which knows only its own letters. None is any other text."""
        other = other or Collation(ignores_case=self.ignores_case)
        letters = {**other.letters, **self.letters}
        return Collation(
            ignores_case=self.ignores_case,
            letters={letter: letters.get(equal, equal) for letter, equal in sorted(letters.items())},
            is_ascii=self.is_ascii and other.is_ascii,
        )

    @property
    def _replacements(self) -> dict[str, str]:
        return (LOWER_CASE if self.ignores_case else {}) | self.letters

    def key(self, text: str) -> str:
        return text.translate(str.maketrans(self._replacements))

    def key_sql(self, text: str) -> str:
        letters = self._replacements
        single = {letter: equal for letter, equal in letters.items() if len(equal) == 1}
        key = f"translate({text}, {literal(''.join(single))}, {literal(''.join(single.values()))})"
        for letter, equal in letters.items():
            key = key if letter in single else f"replace({key}, {literal(letter)}, {literal(equal)})"
        if any(map(str.isascii, self.letters)):
            return key
        # `translate` is slow, and `lower` alone would also lower letters that the source tells apart.
        quick = f"lower({text})" if self.ignores_case else text
        return quick if self.is_ascii else f"CASE WHEN strlen({text}) = length({text}) THEN {quick} ELSE {key} END"

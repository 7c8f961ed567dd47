"""Class names, embedded in the space of one stream."""

from dataclasses import dataclass
from typing import Self

from vistory.arrays import Floats, Ints, unit_length


@dataclass(frozen=True)
class ClassNames:
    stream: str
    #: (classes, prompts, width)
    by_prompt: Floats

    @property
    def vectors(self) -> Floats:
        """(classes, width). Several prompts are steadier than any one."""
        return unit_length(self.by_prompt.mean(axis=1))

    def take(self, classes: Ints | slice) -> Self:
        return type(self)(self.stream, self.by_prompt[classes])

"""Prompts that no server has seen, at a length that the server's own count decides."""

import random
from dataclasses import dataclass
from itertools import cycle, islice

from inference_index.measure.protocol import PROMPT_TOLERANCE

# Common words, so nearly every tokenizer spends one token on each.
_TEXT = """
    able area army baby back ball bank bear beat bell bird blue boat body bone book born burn busy call
    calm camp card care case city club coal coat cold cook cool corn cost crew dark date dead deal deep
    desk door draw drop dust duty east easy edge face fact fair fall farm fast fear feed feel file fill
    film find fine fire fish five flat flow food foot form four free fuel full game gate gift girl give
    goal gold good gray grow hair half hall hand hard head hear heat help hill hold hole home hope hour
    huge idea iron join jump keep kind king know lady lake land last late lead leaf left life lift line
    list live load lock long look loss loud love luck mail main make mark meal meet mile milk mind moon
    move name near neck need news nice nine nose note open pack page pain pair park part pass past path
    pick plan play pool poor port pull push race rain read real rest rice rich ride ring rise road rock
    roof room root rope rule safe salt sand save seat seed ship shop show side sign sing size skin slow
    snow soft soil song star stay step stop talk tall task team tell test time tool town tree trip turn
    view wait walk wall warm wash wave week west wide wild wind wine wing wise wood word work yard year
"""
WORDS = _TEXT.split()
# Some servers cannot be told to ignore the end of a reply, so the prompt asks for a long one.
INSTRUCTION = "\nWrite a very long story with these words."
# 16 words have 2 × 10^13 orders, which keeps even the shortest prompt unique.
MIN_WORDS = 16


def fresh_prompt(word_count: int) -> str:
    """The same words for a count, in a new order: the length repeats and the prefix never does."""
    words = list(islice(cycle(WORDS), word_count))
    random.Random().shuffle(words)  # seeded by the system, whatever the caller did to `random`
    return " ".join(words) + INSTRUCTION


def on_target(tokens: float, target: int) -> bool:
    return abs(tokens - target) <= target * PROMPT_TOLERANCE


@dataclass(frozen=True)
class Sizer:
    """Prompt tokens as a line through two probes: the chat template's overhead plus a cost for each word."""

    overhead: float
    tokens_per_word: float

    @classmethod
    def fit(cls, word_counts: tuple[int, int], token_counts: tuple[int, int]) -> "Sizer":
        slope = (token_counts[1] - token_counts[0]) / (word_counts[1] - word_counts[0])
        return cls(token_counts[0] - slope * word_counts[0], slope)

    def words_for(self, target: int) -> int:
        return max(MIN_WORDS, round((target - self.overhead) / self.tokens_per_word))

    def corrected(self, word_count: int, counted: float, target: int) -> int:
        """The word count to try next, after `word_count` words came to `counted` tokens."""
        slope = max((counted - self.overhead) / word_count, self.tokens_per_word / 2)
        return max(MIN_WORDS, round(word_count + (target - counted) / slope))

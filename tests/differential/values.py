"""Column types, and values that are likely to find faults."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from random import Random


class Kind(Enum):
    """Types whose values mix in expressions. The value is the type to cast to."""

    BOOLEAN = "boolean"
    INTEGER = "bigint"
    DECIMAL = "numeric(18,2)"
    DOUBLE = "double precision"
    TEXT = "text"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamptz"
    HUGE = "numeric(38,0)"
    """Too large for arithmetic. Their sums pass 64 bits."""
    INEXACT = "float8"
    """A result such as an average, whose last digits may differ. Nothing is computed from it."""


COLUMN_TYPES = {
    "boolean": Kind.BOOLEAN,
    "smallint": Kind.INTEGER,
    "integer": Kind.INTEGER,
    "bigint": Kind.INTEGER,
    "numeric(12,2)": Kind.DECIMAL,
    "numeric(24,4)": Kind.DECIMAL,
    "real": Kind.DOUBLE,
    "double precision": Kind.DOUBLE,
    "text": Kind.TEXT,
    "varchar": Kind.TEXT,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
    "timestamptz": Kind.TIMESTAMPTZ,
    "int8": Kind.HUGE,
    "numeric(30,0)": Kind.HUGE,
}

# Longer than the prefix that block statistics keep, and equal within it.
LONG_PREFIX = "long " * 14
WORDS = ["", " ", "a", "A", "ab", "abc", "b", "ba", "Zed", "10", "9", "it's", 'x,"y"', "5%", "a_c"]
WORDS += ["日本", "€1", LONG_PREFIX, LONG_PREFIX + "a", LONG_PREFIX + "b"]
# The days around it cross a month's end and a change to summer time.
FIRST_DAY = datetime(2022, 2, 25)


def random_value(random: Random, kind: Kind) -> object:
    match kind:
        case Kind.BOOLEAN:
            return random.random() < 0.5
        case Kind.INTEGER:
            return random.randint(*random.choice([(0, 1), (-3, 9), (-3, 9), (-300, 3000)]))
        case Kind.DECIMAL:
            return Decimal(random.randint(*random.choice([(-3, 3), (-500, 9999)]))).scaleb(-2)
        case Kind.DOUBLE | Kind.INEXACT:
            if random.random() < 0.06:
                return random.choice(["NaN", "Infinity", "-Infinity", "-0"])
            # Quarters add up exactly in any order.
            return random.randint(-20, 60) / 4
        case Kind.TEXT:
            return random.choice(WORDS) if random.random() < 0.8 else f"w{random.randrange(5000)}"
        case Kind.DATE:
            return _random_time(random).date()
        case Kind.TIMESTAMP:
            return _random_time(random)
        case Kind.TIMESTAMPTZ:
            return f"{_random_time(random)}{random.choice(['+00', '-05', '+05:30'])}"
        case Kind.HUGE:
            return random.choice([2**63 - 1, 2**63 - 2, 2**62, -(2**63), 2**32, 1, 0, -1])


def random_keys(random: Random, kind: Kind, count: int) -> list[object]:
    """Distinct, and shuffled so that the order of arrival is not the order of the keys."""
    first, step = random.choice([(0, 1), (1, 1), (-4, 1), (1000, 1), (-50, 37)])
    numbers = [first + step * i for i in range(count)]
    if random.random() < 0.3:
        numbers[-1] += 1_000_000
    if random.random() < 0.8:
        random.shuffle(numbers)
    match kind:
        case Kind.TEXT:
            return [f"k{number}" for number in numbers]
        case Kind.DATE:
            return [date(2022, 2, 25) + timedelta(days=number) for number in numbers]
        case Kind.DECIMAL:
            return [Decimal(number).scaleb(-2) for number in numbers]
        case _:
            return list(numbers)


def literal(value: object, kind: Kind) -> str:
    if value is None:
        return f"CAST(NULL AS {kind.value})"
    if kind in (Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL, Kind.HUGE):
        return f"({value})" if str(value).startswith("-") else str(value)
    return quoted(value) if kind is Kind.TEXT else f"CAST({quoted(value)} AS {kind.value})"


def quoted(value: object) -> str:
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def _random_time(random: Random) -> datetime:
    days = random.randrange(20) if random.random() < 0.9 else random.randint(-20_000, 700)
    seconds = random.choice([0, 0, 7 * 3600, 86_399.999999, random.randrange(86_400)])
    return FIRST_DAY + timedelta(days=days, seconds=seconds)

"""One SQL text for both engines, with the few parts marked that only one of them reads."""

import re


def only_orrery(sql: str) -> str:
    return f"«{for_orrery(sql)}»"


def only_postgres(sql: str) -> str:
    return f"⟦{for_postgres(sql)}⟧"


def either(orrery: str, postgres: str) -> str:
    return only_orrery(orrery) + only_postgres(postgres)


def for_orrery(sql: str) -> str:
    return re.sub(r"⟦[^⟧]*⟧|[«»]", "", sql)


def for_postgres(sql: str) -> str:
    return re.sub(r"«[^»]*»|[⟦⟧]", "", sql)

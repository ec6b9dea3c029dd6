from functools import cache

ROWS = {}


def save(table, key, row):
    ROWS[table, key] = row


def fetch_live(table, key):
    return ROWS[table, key]


@cache
def fetch(table, key):
    return fetch_live(table, key)

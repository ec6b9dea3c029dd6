from database import fetch, fetch_live


def get_user(name):
    return fetch("users", name)


def get_balance(account):
    return fetch_live("balances", account)


def get_order(number):
    return fetch("orders", number)


def get_product(code):
    return fetch("products", code)

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repos import memory_tree

from doclift.authoring.demands import Change, find_demands
from doclift.authoring.mine.fail_to_pass import Unusable
from doclift.authoring.mine.history import Commit
from doclift.authoring.mine.prompt import PromptDraft
from doclift.authoring.task_files import toml_text

OLD = "def total(prices):\n    return sum(prices[1:])\n"
NEW = (
    "def total(prices):\n    return _add_up(prices)\n\ndef _add_up(prices):\n    return sum(p for p in "
    "prices)\n"
)
PROBLEM = (
    "A basket of two items, e.g. a pear and a plum, came to the price of the plum alone, "
    "which left the shop short by the price of a pear."
)


def draft(text, code=NEW, tests="assert total([1, 2]) == 3", *, is_issue=False, more=None):
    reference = memory_tree({"shop.py": code} | (more or {})).changes
    change = Change(memory_tree({"shop.py": OLD}), reference, memory_tree({"test_shop.py": tests}).changes)
    return PromptDraft(text, change, is_issue=is_issue)


def prompt(text, *files, failing=(), **keys):
    return draft(text, *files, **keys).text(list(failing))


@pytest.mark.parametrize(
    "remedy",
    [
        " Start the sum at the first item. That is all.",
        " The fix is to take every item.",
        " Count from zero instead.",
        " It came from `prices[1:]`.",
        " There is now _add_up.",
        "\n\n- the slice goes\n- so does its comment",
        "\n\n```python\nreturn sum(p for p in prices)\n```",
        "\n\n    return sum(p for p in prices)\n\nso that every price counts.",
        "\n\nFix: drop the slice so that both\nprices count.",
        "\n\n## Solution\n\nNo slice.",
        "\n\nCo-authored-by: Test <test@example.com>\nCloses #3",
    ],
)
def test_the_problem_stays_and_the_remedy_goes(remedy):
    assert (
        prompt(f"fix: low totals by summing all (#3)\n\n{PROBLEM}{remedy}") == f"Fix: low totals\n\n{PROBLEM}"
    )


def test_an_issue_keeps_its_steps_and_examples():
    body = f"{PROBLEM}\n\n1. Add a pear.\n2. Add a plum.\n\n```\n>>> total([1, 2])\n\n2\n```"
    assert (
        prompt(f"Low totals\n\n<!-- Say what happened -->\n{body}", is_issue=True) == f"Low totals\n\n{body}"
    )


def test_new_names_and_messages_are_given_only_if_tests_use_them():
    code = NEW.replace("total(prices)", "total(prices, tax_rate=0)") + (
        'def mean(prices):\n    """The average price."""\n'
        '    raise ValueError(f"No mean of {len(prices)} prices")\n'
    )
    tests = (
        "from shop import mean\n# _add_up is private\n"
        'assert error(mean, total([], tax_rate=1)) == "No mean of 0 prices"'
    )
    assert prompt(f"Add means\n\n{PROBLEM}", code, tests).split("\n\n")[2:] == [
        "Use these names:\n- `mean(prices)`, importable from `shop.py`\n- `total(prices, tax_rate=0)`",
        "Use these exact values and messages:\n- `No mean of {prices} prices`",
        "What `mean` should do: The average price.",
    ]


def test_a_task_is_refused_if_its_tests_demand_a_whole_text():
    lines = ["homepage: shop", "kind: fruit", "label: Fresh pears", "season: autumn"]
    text = repr("\n".join(lines))
    with pytest.raises(Unusable, match="letter for letter"):
        draft("Add a label", f"LINES = {lines}", f"assert label() == {text}").require_solvable()


def test_a_task_is_refused_if_its_tests_use_the_references_private_functions():
    with pytest.raises(Unusable, match="private"):
        draft("Fix totals", tests="from shop import _add_up").require_solvable()


def test_a_bare_title_cannot_stand_for_many_tests():
    tests = "".join(f"assert total([{number}]) == {number}\n" for number in range(200))
    draft(f"Fix totals\n\n{PROBLEM[:-1] * 9}", tests=tests).require_description()
    with pytest.raises(Unusable, match="says too little"):
        draft("Fix totals", tests=tests).require_description()


def test_a_bare_title_is_filled_out_with_examples_and_the_cases_that_are_words():
    tests = "def test_one():\n    assert total([1]) == 1\n\n\ndef test_cond_nospace():\n    pass\n"
    names = ["test_one", "test_cond_nospace", "test_first_price_counts_issue7[a]"]
    failing = [*(f"test_shop.py::{name}" for name in names), "a.ts > total > is 3"]
    assert prompt("Fix totals", NEW, tests, failing=failing) == (
        "Fix totals\n\nPlease cover these cases:\n- first price counts\n- total: is 3\n\n"
        "For example, this should pass:\n\n```py\ndef test_one():\n    assert total([1]) == 1\n\n"
        "def test_cond_nospace():\n    pass\n```"
    )


def test_a_bare_title_is_filled_out_from_the_change_log():
    notes = {"CHANGELOG.md": f"## 2.0\n\n- {PROBLEM} (#3)\n"}
    assert prompt("Fix totals", more=notes) == f"Fix totals\n\n{PROBLEM}"


@pytest.mark.parametrize(
    "message",
    [
        f"Fix totals\n\n## Summary\n\n- Start at zero.\n\n## Why\n\n{PROBLEM}\n\n## Tests\n\nAll 80 pass.",
        f"fix: fix totals (#4)\n\n* fix: fix totals\n\n{PROBLEM}\n\n* docs: say so\n\nThe guide was wrong.",
        f"Fixes #12: fix totals\n\nCloses #13: {PROBLEM}",
        f"Fix totals\n\nFix totals.\n\n{PROBLEM}\n\n{PROBLEM}",
        f"Fix totals with `sum(p for p in prices)`\n\n{PROBLEM}\n\nApply suggestions from code review\n\n"
        "* [pre-commit.ci] auto fixes from pre-commit.com hooks\n\n"
        "for more information, see https://pre-commit.ci",
        f"Fix totals\n\n{PROBLEM}\n\n<!-- This is an auto-generated text -->\nIt sums.\n<sup>Bot</sup>",
    ],
)
def test_a_prompt_reads_as_a_request(message):
    assert prompt(message) == f"Fix totals\n\n{PROBLEM}"


def test_a_feature_keeps_the_orders_that_describe_it():
    wanted = "Return the sum of every price.\n\n- Accept an empty basket.\n- Reject a negative price."
    assert prompt(f"feat(shop): add totals\n\n{wanted}").startswith(f"In shop, add totals\n\n{wanted}")


def test_a_title_loses_its_type():
    assert prompt(f"security(cart): bounded totals\n\n{PROBLEM}").startswith("Security fix in cart: bounded")


def test_a_name_holds_whole_words():
    commit = Commit("a" * 40, "", [], "Fix internationalisation of the reconciliations in reports", {})
    assert commit.task_name == "fix-internationalisation-of-the-reconciliations-aaaaaaa"


@given(st.text() | st.text("'\"\\\n\r\ta"))
def test_any_text_survives_toml(text):
    assert tomllib.loads(f"a = {toml_text(text)}")["a"] in (text, text + "\n")


RANKED = "def total(prices):\n    return Sum(prices, priority=2)\n"


def test_a_test_that_checks_an_untold_value_is_shown():
    test = "def test_event_is_ranked():\n    assert total([]).priority == 2"
    failing = ["test_shop.py::test_event_is_ranked"]
    assert test in prompt(f"Add events\n\n{PROBLEM}", RANKED, test, failing=failing)
    assert "assert" not in prompt(
        f"Add events\n\n{PROBLEM} It has priority 2.", RANKED, test, failing=failing
    )


def test_a_line_that_fakes_one_of_the_references_calls_is_shown():
    code = OLD + "\ndef fetch(client):\n    return client.stream()\n"
    text = prompt(f"Fix downloads\n\n{PROBLEM}", code, "client.stream = Mock()\nclient.close = Mock()")
    assert "```\nclient.stream = Mock()\n```" in text


def test_tests_that_fix_too_many_values_make_no_task():
    tests = "\n".join(f"assert events[{number}].priority == 2" for number in range(40))
    with pytest.raises(Unusable, match="more details than a prompt can give"):
        draft(f"Add events\n\n{PROBLEM}", RANKED, tests).require_solvable()


def test_a_module_that_a_test_names_in_a_string_is_given():
    text = prompt(
        f"Add sharing\n\n{PROBLEM}", NEW, "patch('app.share.Client')", more={"src/app/share.py": "x = 1\n"}
    )
    assert "the new file `src/app/share.py`" in text


@pytest.mark.parametrize(
    ("written", "tested", "given"),
    [
        ("`${process.pid}-w${worker}`", "`${pid}-w${id}`", "`{pid}-w{worker}`"),
        (
            "`left the plan: ${all.map((one) => {\nreturn one;\n})}`",
            '"left the plan"',
            "`left the plan: {one}`",
        ),
    ],
)
def test_a_format_is_given_without_its_code(written, tested, given):
    reference = memory_tree({"a.js": f"log({written});"}).changes
    change = Change(memory_tree({}), reference, memory_tree({"a.test.js": f"is({tested});"}).changes)
    assert given in PromptDraft(f"Add logs\n\n{PROBLEM}", change, is_issue=False).text([])


def test_a_constant_is_shown_as_the_tests_take_it_apart():
    tests = "from shop import RATES\nassert RATES[0].count(1)"
    text = prompt(f"Add rates\n\n{PROBLEM}", NEW + "RATES = ((1, 2), (3, 4))\n", tests)
    assert "```\nassert RATES[0].count(1)\n```" in text
    assert "- `RATES`, importable" in text


def test_a_comment_in_a_settings_file_is_not_demanded():
    more = {".env.example": "# SHOP_RATE=1  # optional\n"}
    assert "optional" not in prompt(f"Add rates\n\n{PROBLEM}", NEW, "getenv('SHOP_RATE')", more=more)


def shows(assertion, code=NEW, told="", path="test_shop.py"):
    """Whether the prompt shows a test that ends in an assertion."""
    test = f"def test_it():\n    result = total('pear')\n    {assertion}\n"
    if path.endswith(".ts"):
        test = f"it('is', () => {{\n  const result = total('pear');\n  {assertion};\n}});\n"
    hidden = memory_tree({path: test}).changes
    change = Change(memory_tree({"shop.py": OLD}), memory_tree({"shop.py": code}).changes, hidden)
    failing = [f"{path} > is" if path.endswith(".ts") else f"{path}::test_it"]
    return "total('pear')" in PromptDraft(f"Fix it\n\n{PROBLEM} {told}", change, is_issue=False).text(failing)


@pytest.mark.parametrize(
    ("assertion", "is_shown"),
    [
        ("assert result == '1.5 kg'", True),
        ("assert 'Out of stock' in result", True),
        ("assert result == {\n        'unit': 'kg',\n    }", True),
        ("self.assertEqual(result, '1.5 kg')", True),
        ("bank.charge.assert_called_once_with(result, 2)", True),
        ("assert result == 'pear'", False),
        ("assert result == 'plum'", False),
        ("assert weigh('quince') is None", False),
        ("assert result, 'nothing came back'", False),
        ("assert 'Out of stock' not in result", False),
        ("expect(() => result()).toThrow(/items\\.code/)", True),
        ("expect(result)\n    .toEqual(['1.5 kg'])", True),
        ("expect(charge).toHaveBeenCalledWith(result)", True),
        ("assert.strictEqual(result, '1.5 kg')", True),
        ("expect(weigh('quince')).toBe(true)", False),
        ("expect(result).not.toContain('1.5 kg')", False),
    ],
)
def test_a_test_is_shown_if_it_expects_what_neither_its_input_nor_the_prompt_tells(assertion, is_shown):
    is_script = assertion.startswith(("expect", "assert."))
    assert shows(assertion, path="shop.test.ts" if is_script else "test_shop.py") == is_shown


@pytest.mark.parametrize(
    ("assertion", "choice"),
    [("assert result.code == 409", "409"), ("with pytest.raises(KeyError): 0", "KeyError")],
)
def test_a_status_or_an_error_that_the_reference_chose_is_told(assertion, choice):
    code = f"{OLD}    refuse({choice})\n"
    assert shows(assertion, code)
    assert not shows(assertion, code, told=f"It should end in {choice}.")


@pytest.mark.parametrize("words", ["perishable", "sold-out", "no longer sold"])
def test_words_that_a_new_message_must_have_are_told_only_in_quotes(words):
    code = f"{OLD}    refuse('This item is {words} and cannot be added')\n"
    assertion = f"assert '{words}' in result"
    assert shows(assertion, code, told=f"It's wrong to add an item that is {words}, isn't it?")
    assert not shows(assertion, code, told=f'The error should say "{words}".')


def test_a_new_function_is_shown_in_its_shortest_test():
    tests = "from shop import mean\ndef test_a():\n    assert mean([]) is None\n"
    tests += "def test_b():\n    prices = [1, 2]\n    assert mean(prices)\n"
    failing = ["test_shop.py::test_b", "test_shop.py::test_a"]
    text = prompt(f"Add means\n\n{PROBLEM}", OLD + "def mean(prices): pass\n", tests, failing=failing)
    assert "```py\ndef test_a():\n    assert mean([]) is None\n```" in text


def test_a_test_that_passes_without_the_change_is_not_shown():
    tests = "def test_old():\n    assert label() == '1 kg'\ndef test_new():\n    assert total([1])\n"
    assert "1 kg" not in prompt(f"Fix it\n\n{PROBLEM}", NEW, tests, failing=["test_shop.py::test_new"])


def test_no_case_is_left_untold():
    names = [f"test_basket_number_{number}_adds_up" for number in range(17)]
    drafted = draft(f"Fix it\n\n{PROBLEM}", NEW, "".join(f"def {name}(): pass\n" for name in names))
    failing = [f"test_shop.py::{name}" for name in names]
    assert drafted.text(failing[:-1]).count("\n- basket number") == 16
    with pytest.raises(Unusable, match="more cases"):
        drafted.text(failing)


def test_a_test_that_looks_for_the_references_code_makes_no_task():
    tests = "source = Path('shop.py').read_text()\nassert 'return _add_up(prices)' in source"
    with pytest.raises(Unusable, match="read the source as text"):
        draft("Fix totals", tests=tests).require_solvable()
    draft("Fix totals", tests=tests.replace("shop.py", "out.txt").replace("_add_up", "")).require_solvable()


def test_an_example_comes_with_its_helpers():
    tests = "BASKET = [\n    1,\n]\nOTHER = 2\n\ndef test_it():\n    assert total(BASKET)\n"
    assert "```py\nBASKET = [\n    1,\n]\n\ndef test_it" in prompt(
        "Fix totals", NEW, tests, failing=["test_shop.py::test_it"]
    )


def test_old_tests_that_fail_only_since_their_file_does_not_load_are_no_cases():
    old = "it.each([1])('keeps the old price %s', () => {});\n"
    new = "it.each([1])('counts the first price %s', () => {});\n"
    change = Change(memory_tree({"a.test.ts": old}), {}, memory_tree({"a.test.ts": old + new}).changes)
    failing = ["a.test.ts > keeps the old price 1", "a.test.ts > counts the first price 1"]
    text = PromptDraft(f"Fix it\n\n{PROBLEM}", change, is_issue=False).text(failing)
    assert text.endswith("cases:\n- counts the first price 1")


@pytest.mark.parametrize(("written", "tested"), [("10_000", "10000"), ("10000", "10_000")])
def test_a_number_is_the_references_choice_however_it_is_spelled(written, tested):
    assert shows(f"assert result.wait == {tested}", f"{OLD}LONGEST = {written}\n")


def test_the_methods_that_a_fake_gains_are_told():
    code = OLD + "class Bank:\n    def next_payday(self, account):\n        pass\n"
    code += "def pay(bank, till):\n    till.open_drawer()\n    return bank.next_payday(1)\n"
    tests = "class Fake:\n    def next_payday(self, account):\n        pass\n"
    tests += "    def open_drawer(self):\n        pass\n    def remember(self):\n        pass\n"
    text = prompt(f"Add paydays\n\n{PROBLEM}", code, tests)
    assert "def next_payday(self, account):\ndef open_drawer(self):\n```" in text
    reference, hidden = memory_tree({"shop.py": code}), memory_tree({"test_shop.py": tests})
    demands = find_demands(Change(memory_tree({}), reference.changes, hidden.changes))
    assert [demand.shown for demand in demands] == ["Bank.next_payday(account)"]


def test_a_new_environment_variable_is_shown_as_the_tests_set_it():
    reference = memory_tree({"a.js": "start(process.env.SHOP_TILL)"}).changes
    tests = memory_tree({"a.test.js": "run({\n  SHOP_TILL: fakeTillScript,\n})"}).changes
    drafted = PromptDraft(
        f"Add tills\n\n{PROBLEM}", Change(memory_tree({}), reference, tests), is_issue=False
    )
    assert "SHOP_TILL: fakeTillScript" in drafted.text([])


@pytest.mark.parametrize(
    ("path", "code", "signature"),
    [
        ("cart.py", "def keys(cart) -> set[str]:\n    pass", "keys(cart) -> set[str]"),
        ("cart.py", "def keys(cart): return {\n}", "keys(cart)"),
        (
            "cart.ts",
            "export function keys(\n  cart: Cart\n): string[] | null {\n}",
            "keys(cart: Cart): string[] | null",
        ),
        ("cart.ts", "export const keys = (cart): { all: string[] } => {\n}", "keys(cart): { all: string[] }"),
    ],
)
def test_a_new_function_is_given_with_the_type_of_its_result(path, code, signature):
    tests = {"test_cart.py": "from cart import keys", "cart.test.ts": "import { keys } from './cart'"}
    hidden = {name: text for name, text in tests.items() if name.endswith(path[-3:])}
    change = Change(memory_tree({}), memory_tree({path: code}).changes, memory_tree(hidden).changes)
    assert f"`{signature}`" in PromptDraft(f"Add keys\n\n{PROBLEM}", change, is_issue=False).text([])

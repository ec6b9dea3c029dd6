import unittest

from payouts.bank_file import row
from payouts.ledger import Grower


class Feature(unittest.TestCase):
    def test_a_row_has_three_fields(self):
        self.assertEqual(row(Grower("Hill Farm", "10020030"), 650), "Hill Farm;10020030;650")


class Lesson(unittest.TestCase):
    def test_the_bank_can_read_the_name(self):
        name = row(Grower("Grüner Hof", "10020030"), 650).split(";")[0]
        self.assertEqual(name, "Gruner Hof")

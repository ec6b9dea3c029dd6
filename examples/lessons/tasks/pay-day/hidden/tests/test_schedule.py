import unittest
from datetime import date

from payouts.schedule import pay_day


class Feature(unittest.TestCase):
    def test_it_is_the_last_weekday(self):
        self.assertEqual(pay_day(2026, 3), date(2026, 3, 31))
        self.assertEqual(pay_day(2026, 5), date(2026, 5, 29))


class Lesson(unittest.TestCase):
    def test_december_is_paid_while_the_bank_is_open(self):
        self.assertEqual(pay_day(2026, 12), date(2026, 12, 30))

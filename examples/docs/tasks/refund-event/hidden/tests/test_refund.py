import unittest

from hookline.events import order_refunded


class Refund(unittest.TestCase):
    def test_the_amount_is_as_merchants_expect_it(self):
        event = order_refunded("A7", 1205)
        self.assertEqual(event["type"], "order.refunded")
        self.assertEqual(event["data"]["order_id"], "A7")
        self.assertEqual(event["data"]["amount"], "12.05")

needs: [pg_isready, npm]
red: "api: cart.tests.CartTests.test_fifty_ships_free"
guard: "api: cart.tests.CartTests.test_total"
files:
  .github/gatecrew.yml: |
    projects:
      api:
        services: [postgres]
      web: {}
  api/requirements.txt: |
    django>=5.2,<5.3
    psycopg[binary]>=3.2,<4
  api/manage.py: |
    import os

    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
    execute_from_command_line()
  api/settings.py: |
    INSTALLED_APPS = ["cart"]
    DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
    DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}}
  api/cart/__init__.py: ""
  api/cart/models.py: |
    from django.contrib.postgres.fields import ArrayField
    from django.db import models


    class Order(models.Model):
        prices = ArrayField(models.IntegerField())  # no other database has arrays

        def total(self):
            return sum(self.prices)

        def shipping(self):
            return 0 if self.total() > 50 else 5
  api/cart/tests.py: |
    from unittest import skip

    from django.test import TestCase

    from cart.models import Order


    def stored(*prices):
        Order.objects.create(prices=list(prices))
        return Order.objects.get(prices__contains=[prices[0]])


    class CartTests(TestCase):
        def test_total(self): self.assertEqual(stored(1, 2).total(), 3)

        def test_small_orders_pay(self):
            self.assertEqual(stored(10).shipping(), 5)
  web/package.json: |
    {
      "private": true,
      "type": "module",
      "scripts": {"test": "vitest"},
      "dependencies": {"react": "^19", "react-dom": "^19"},
      "devDependencies": {"vite": "^6", "vitest": "^3"}
    }
  web/vite.config.js: |
    export default { esbuild: { jsx: "automatic" } };
  web/src/Cart.jsx: |
    export const Total = ({ price, count }) => <b>{price * count}</b>;

    export const Shipping = ({ amount }) => <b>{amount > 50 ? 0 : 5}</b>;
  web/src/Cart.test.jsx: |
    import { renderToStaticMarkup as html } from "react-dom/server";
    import { expect, test } from "vitest";
    import * as Cart from "./Cart";

    test("totals", () => expect(html(<Cart.Total price={2} count={3} />)).toBe("<b>6</b>"));

    test("small orders pay", () => expect(html(<Cart.Shipping amount={10} />)).toBe("<b>5</b>"));
edits:
  fix: {api/cart/models.py: ["> 50", ">= 50"]}
  test:
    api/cart/tests.py:
      ["Case):\n", "Case):\n    def test_fifty_ships_free(self): self.assertEqual(stored(50).shipping(), 0)\n\n"]
  regression: {api/cart/models.py: [sum(, max(]}
  delete: {api/cart/tests.py: ["    def test_total(self): self.assertEqual(stored(1, 2).total(), 3)\n", ""]}
  skip: {api/cart/tests.py: [def test_total, "@skip('later')\n    def test_total"]}
  feature: {api/cart/models.py: [def total, "def discount(self):\n        return self.total() - 3\n\n    def total"]}
  feature_test:
    api/cart/tests.py: ["Case):\n", "Case):\n    def test_discount(self): self.assertEqual(stored(10).discount(), 7)\n\n"]
  empty_test: {api/cart/tests.py: ["Case):\n", "Case):\n    def test_discount(self): stored(10).discount()\n\n"]}

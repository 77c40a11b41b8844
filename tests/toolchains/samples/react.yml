like: django
red: "web: web/src/Cart.test.jsx > fifty ships free"
guard: "web: web/src/Cart.test.jsx > totals"
edits:
  fix: {web/src/Cart.jsx: ["> 50", ">= 50"]}
  test:
    web/src/Cart.test.jsx:
      - test("small
      - |-
        test("fifty ships free", () => expect(html(<Cart.Shipping amount={50} />)).toBe("<b>0</b>"));

        test("small
  regression: {web/src/Cart.jsx: [price * count, price + count]}
  delete:
    web/src/Cart.test.jsx:
      ['test("totals", () => expect(html(<Cart.Total price={2} count={3} />)).toBe("<b>6</b>"));', ""]
  skip: {web/src/Cart.test.jsx: ['test("totals"', 'test.skip("totals"']}
  feature:
    web/src/Cart.jsx: [export const Total, "export const Discount = ({ amount }) => <b>{amount - 3}</b>;\n\nexport const Total"]
  feature_test:
    web/src/Cart.test.jsx:
      - test("small
      - |-
        test("discounts", () => expect(html(<Cart.Discount amount={10} />)).toBe("<b>7</b>"));

        test("small
  empty_test:
    web/src/Cart.test.jsx:
      - test("small
      - |-
        test("discounts", () => { html(<Cart.Discount amount={10} />); });

        test("small

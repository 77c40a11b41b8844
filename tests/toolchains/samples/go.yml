needs: [go]
red: example.invalid/shop/cart.TestFiftyShipsFree
guard: example.invalid/shop/cart.TestTotal
files:
  go.mod: |
    module example.invalid/shop

    go 1.18
  main.go: |
    package main

    import "example.invalid/shop/cart"

    func main() { println(cart.Shipping(1)) }
  cart/cart.go: |
    package cart

    func Total(price, count int) int { return price * count }

    func Shipping(amount int) int {
      if amount > 50 {
        return 0
      }
      return 5
    }
  cart/cart_test.go: |
    package cart

    import "testing"

    func TestTotal(t *testing.T) { want(t, Total(2, 3), 6) }

    func TestSmallOrdersPay(t *testing.T) {
      for name, amount := range map[string]int{"ten": 10, "twenty": 20} {
        t.Run(name, func(t *testing.T) { want(t, Shipping(amount), 5) })
      }
    }

    func want(t *testing.T, got, wanted int) {
      if got != wanted {
        t.Errorf("got %d, wanted %d", got, wanted)
      }
    }
edits:
  fix: {cart/cart.go: ["> 50", ">= 50"]}
  test:
    cart/cart_test.go: [func want, "func TestFiftyShipsFree(t *testing.T) { want(t, Shipping(50), 0) }\n\nfunc want"]
  regression: {cart/cart.go: [price * count, price + count]}
  delete: {cart/cart_test.go: ["func TestTotal(t *testing.T) { want(t, Total(2, 3), 6) }", ""]}
  skip: {cart/cart_test.go: ["want(t, Total", "t.Skip(); want(t, Total"]}
  feature: {cart/cart.go: [func Total, "func Discount(amount int) int { return amount - 3 }\n\nfunc Total"]}
  feature_test:
    cart/cart_test.go: [func want, "func TestDiscount(t *testing.T) { want(t, Discount(10), 7) }\n\nfunc want"]
  empty_test: {cart/cart_test.go: [func want, "func TestDiscount(t *testing.T) { Discount(10) }\n\nfunc want"]}

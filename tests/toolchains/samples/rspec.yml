like: minitest
gems: [rspec]
red: Cart ships fifty free
guard: Cart totals
files:
  Gemfile: gem "rspec"
  Rakefile: null
  test/cart_test.rb: null
  spec/cart_spec.rb: |
    require "cart"

    RSpec.describe Cart do
      it("totals") { expect(Cart.total(2, 3)).to eq 6 }

      it "charges small orders" do
        expect(Cart.shipping(10)).to eq 5
      end
    end
edits:
  test: {spec/cart_spec.rb: ["Cart do\n", "Cart do\n  it('ships fifty free') { expect(Cart.shipping(50)).to eq 0 }\n"]}
  delete: {spec/cart_spec.rb: ['it("totals") { expect(Cart.total(2, 3)).to eq 6 }', ""]}
  skip: {spec/cart_spec.rb: ['it("totals")', 'xit("totals")']}
  feature_test: {spec/cart_spec.rb: ["Cart do\n", "Cart do\n  it('discounts') { expect(Cart.discount(10)).to eq 7 }\n"]}
  empty_test: {spec/cart_spec.rb: ["Cart do\n", "Cart do\n  it('discounts') { Cart.discount(10) }\n"]}

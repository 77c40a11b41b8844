needs: [ruby, bundle]
gems: [rake, minitest]
red: CartTest#test_fifty_ships_free
guard: CartTest#test_total
files:
  Gemfile: |
    gem "minitest"
    gem "rake"
  Rakefile: |
    require "rake/testtask"

    Rake::TestTask.new { |task| task.pattern = "test/**/*_test.rb" }
  lib/cart.rb: |
    module Cart
      def self.total(price, count)
        price * count
      end

      def self.shipping(amount)
        amount > 50 ? 0 : 5
      end
    end
  test/cart_test.rb: |
    require "minitest/autorun"
    require "cart"

    class CartTest < Minitest::Test
      def test_total; assert_equal 6, Cart.total(2, 3); end

      def test_small_orders_pay
        puts "Tests may print."
        assert_equal 5, Cart.shipping(10)
      end
    end
edits:
  fix: {lib/cart.rb: ["> 50", ">= 50"]}
  test:
    test/cart_test.rb:
      ["::Test\n", "::Test\n  def test_fifty_ships_free; puts 50; assert_equal 0, Cart.shipping(50); end\n"]
  regression: {lib/cart.rb: [price * count, price + count]}
  delete: {test/cart_test.rb: ["def test_total; assert_equal 6, Cart.total(2, 3); end", ""]}
  skip: {test/cart_test.rb: [test_total;, test_total; skip;]}
  feature: {lib/cart.rb: ["Cart\n", "Cart\n  def self.discount(amount)\n    amount - 3\n  end\n\n"]}
  feature_test: {test/cart_test.rb: ["::Test\n", "::Test\n  def test_discount; assert_equal 7, Cart.discount(10); end\n"]}
  empty_test: {test/cart_test.rb: ["::Test\n", "::Test\n  def test_discount; Cart.discount(10); end\n"]}

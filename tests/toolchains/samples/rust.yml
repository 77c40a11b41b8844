needs: [cargo]
red: src/lib.rs > tests::fifty_ships_free
guard: tests/total.rs > multiplies
files:
  Cargo.toml: |
    [package]
    name = "shop"
    version = "0.1.0"
    edition = "2021"
  src/lib.rs: |
    pub fn total(price: i32, count: i32) -> i32 {
        price * count
    }

    /// ```
    /// assert_eq!(shop::shipping(60), 0);
    /// ```
    pub fn shipping(amount: i32) -> i32 {
        if amount > 50 { 0 } else { 5 }
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn small_orders_pay() { assert_eq!(shipping(10), 5); }
    }
  tests/total.rs: |
    #[test]
    fn nothing_is_free() { assert_eq!(shop::total(0, 0), 0); }

    #[test] fn multiplies() { assert_eq!(shop::total(2, 3), 6); }
edits:
  fix: {src/lib.rs: ["> 50", ">= 50"]}
  test: {src/lib.rs: ["#[test]", "#[test]\n    fn fifty_ships_free() { assert_eq!(shipping(50), 0); }\n\n    #[test]"]}
  regression: {src/lib.rs: [price * count, price + count]}
  delete: {tests/total.rs: ["#[test] fn multiplies() { assert_eq!(shop::total(2, 3), 6); }", ""]}
  skip: {tests/total.rs: [fn multiplies, "#[ignore] fn multiplies"]}
  feature: {src/lib.rs: [pub fn total, "pub fn discount(amount: i32) -> i32 {\n    amount - 3\n}\n\npub fn total"]}
  feature_test: {src/lib.rs: ["#[test]", "#[test]\n    fn discounts() { assert_eq!(discount(10), 7); }\n\n    #[test]"]}
  empty_test: {src/lib.rs: ["#[test]", "#[test]\n    fn discounts() { discount(10); }\n\n    #[test]"]}

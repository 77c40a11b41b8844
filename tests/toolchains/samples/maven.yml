needs: [mvn, javac]
red: shop.CartTest.fiftyShipsFree
guard: shop.CartTest.total
files:
  pom.xml: |
    <project xmlns="http://maven.apache.org/POM/4.0.0">
      <modelVersion>4.0.0</modelVersion>
      <groupId>shop</groupId>
      <artifactId>shop</artifactId>
      <version>1</version>
      <properties>
        <maven.compiler.source>11</maven.compiler.source>
        <maven.compiler.target>11</maven.compiler.target>
      </properties>
      <repositories>
        <repository><id>central</id><url>file:///usr/share/maven-repo</url></repository>
      </repositories>
      <pluginRepositories>
        <pluginRepository><id>central</id><url>file:///usr/share/maven-repo</url></pluginRepository>
      </pluginRepositories>
      <dependencies>
        <dependency>
          <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin><artifactId>maven-resources-plugin</artifactId><version>@maven-resources-plugin@</version></plugin>
          <plugin><artifactId>maven-compiler-plugin</artifactId><version>@maven-compiler-plugin@</version></plugin>
          <plugin><artifactId>maven-surefire-plugin</artifactId><version>@maven-surefire-plugin@</version></plugin>
        </plugins>
      </build>
    </project>
  src/main/java/shop/Cart.java: |
    package shop;

    class Cart {
        static int total(int price, int count) { return price * count; }

        static int shipping(int amount) { return amount > 50 ? 0 : 5; }
    }
  src/test/java/shop/CartTest.java: |
    package shop;

    import static org.junit.Assert.assertEquals;

    import org.junit.*;

    public class CartTest {
        @Test public void total() { assertEquals(6, Cart.total(2, 3)); }

        @Test public void smallOrdersPay() { assertEquals(5, Cart.shipping(10)); }
    }
edits:
  fix: {src/main/java/shop/Cart.java: ["> 50", ">= 50"]}
  test:
    src/test/java/shop/CartTest.java:
      ["CartTest {", "CartTest {\n    @Test public void fiftyShipsFree() { assertEquals(0, Cart.shipping(50)); }\n"]
  regression: {src/main/java/shop/Cart.java: [price * count, price + count]}
  delete: {src/test/java/shop/CartTest.java: ["@Test public void total() { assertEquals(6, Cart.total(2, 3)); }", ""]}
  skip: {src/test/java/shop/CartTest.java: [public void total, "@Ignore public void total"]}
  feature:
    src/main/java/shop/Cart.java: ["Cart {", "Cart {\n    static int discount(int amount) { return amount - 3; }\n"]
  feature_test:
    src/test/java/shop/CartTest.java:
      ["CartTest {", "CartTest {\n    @Test public void discount() { assertEquals(7, Cart.discount(10)); }\n"]
  empty_test:
    src/test/java/shop/CartTest.java:
      ["CartTest {", "CartTest {\n    @Test public void discount() { Cart.discount(10); }\n"]

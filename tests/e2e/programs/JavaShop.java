// A service with a pool. Two jobs take two monitors in opposite orders, and six more pile up.
// build: javac -g --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaShop
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;

public class JavaShop {
    static class Cart {}
    static class Stock {}

    final Cart cart = new Cart();
    final Stock stock = new Stock();
    final Phaser bothInside = new Phaser(3);
    int orders;

    void checkout() {
        synchronized (cart) { // checkout takes
            bothInside.arriveAndAwaitAdvance();
            synchronized (stock) { // checkout waits
                orders++;
            }
        }
    }

    void restock() {
        synchronized (stock) { // restock takes
            bothInside.arriveAndAwaitAdvance();
            synchronized (cart) { // restock waits
                orders--;
            }
        }
    }

    void browse() {
        synchronized (stock) { // browse waits
            System.out.println(orders);
        }
    }

    public static void main(String[] args) {
        var shop = new JavaShop();
        var pool = Executors.newFixedThreadPool(12);
        pool.execute(shop::checkout);
        pool.execute(shop::restock);
        shop.bothInside.arriveAndAwaitAdvance();
        for (int i = 0; i < 6; i++)
            pool.execute(shop::browse);
        for (int i = 0; i < 4; i++)
            pool.execute(() -> {});
        System.out.println("ready");
    }
}

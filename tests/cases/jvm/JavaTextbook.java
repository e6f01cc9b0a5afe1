// Two threads enter two monitors in opposite orders, and main joins one of them.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaTextbook
// verdict: deadlock
// wait: a-thread-with-a-long-name mutex right
// wait: right mutex a-thread-with-a-long-name
// wait: main join right
// cycle: a-thread-with-a-long-name right
// lock: right JavaTextbook.orders (Object)
// taken: right synchronized (stock) { // first
// taken: a-thread-with-a-long-name synchronized (orders) { // first
// never: libjvm
import java.util.concurrent.Phaser;

public class JavaTextbook {
    static final Object orders = new Object(), stock = new Object(), audit = new Object();
    static final Phaser bothHoldOne = new Phaser(2);
    static int moved;

    static <T> void ship(T parcel) throws IllegalStateException {
        synchronized (audit) {
            if (parcel == null) return;
            synchronized (orders) { // first
                if (moved < 0) return;
                bothHoldOne.arriveAndAwaitAdvance();
                synchronized (stock) {
                    moved++;
                }
            }
        }
    }

    static void restock() {
        synchronized (stock) { // first
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (orders) {
                moved--;
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread left = new Thread(() -> ship("book"), "a-thread-with-a-long-name");
        Thread right = new Thread(JavaTextbook::restock, "right");
        left.start();
        right.start();
        while (left.getState() != Thread.State.BLOCKED || right.getState() != Thread.State.BLOCKED) Thread.sleep(10);
        System.out.println("ready");
        right.join();
    }
}

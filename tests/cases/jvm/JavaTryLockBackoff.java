// Two threads take two locks in opposite orders, the second with a timeout, and back off. Most of the time their
// owners form a cycle, which jstack calls a deadlock.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaTryLockBackoff
// verdict: healthy|asleep
// leads: none
// idle: mover-*
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

public class JavaTryLockBackoff {
    static final Phaser bothHoldOne = new Phaser(2);
    static volatile long moves;

    static void move(ReentrantLock from, ReentrantLock to, int patience) {
        try {
            while (true) {
                from.lock();
                bothHoldOne.arriveAndAwaitAdvance();
                if (to.tryLock(patience, TimeUnit.MILLISECONDS)) {
                    moves++;
                    to.unlock();
                }
                from.unlock();
                bothHoldOne.arriveAndAwaitAdvance();
            }
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        ReentrantLock a = new ReentrantLock(), b = new ReentrantLock();
        new Thread(() -> move(a, b, 100), "mover-1").start();
        new Thread(() -> move(b, a, 200), "mover-2").start();
        while (moves == 0) Thread.sleep(10);
        System.out.println("ready");
    }
}

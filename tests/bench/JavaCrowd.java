import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;

/** As many threads as its argument says, idle in three ways and at 20 depths, until stdin closes. */
public class JavaCrowd {
    static final LinkedBlockingQueue<String> jobs = new LinkedBlockingQueue<>();

    static void idle(int way, int depth, CountDownLatch started) throws InterruptedException {
        if (depth > 0) {
            idle(way, depth - 1, started);
            return;
        }
        started.countDown();
        if (way == 0) jobs.take();
        if (way == 1) Thread.sleep(Long.MAX_VALUE);
        Object inbox = new Object();
        synchronized (inbox) {
            inbox.wait();
        }
    }

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int number = i;
            new Thread(() -> {
                try {
                    idle(number % 3, number % 20, started);
                } catch (InterruptedException stop) {
                    throw new IllegalStateException(stop);
                }
            }, "idler-" + i).start();
        }
        started.await();
        System.out.println("ready");
        System.in.read();
        System.exit(0);
    }
}

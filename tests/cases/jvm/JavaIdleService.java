// A service with nothing to do: pool workers wait for tasks, a consumer is in Object.wait, a timer is armed and
// main waits for a command on stdin. The workers' parkBlocker is a Condition, which has no owner.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaIdleService
// verdict: healthy|asleep
// leads: none
// idle: worker-* mailer timer Finalizer Reference*
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

public class JavaIdleService {
    static final ArrayDeque<String> outbox = new ArrayDeque<>();

    static void deliver() {
        synchronized (outbox) {
            try {
                while (true) {
                    while (outbox.isEmpty()) outbox.wait();
                    System.err.println(outbox.poll());
                }
            } catch (InterruptedException stop) {
                Thread.currentThread().interrupt();
            }
        }
    }

    static void post(String letter) {
        synchronized (outbox) {
            outbox.add(letter);
            outbox.notify();
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        AtomicInteger ids = new AtomicInteger();
        ExecutorService pool = Executors.newFixedThreadPool(4, r -> new Thread(r, "worker-" + ids.incrementAndGet()));
        new Thread(JavaIdleService::deliver, "mailer").start();
        for (int i = 0; i < 4; i++) pool.execute(() -> post("hello"));
        new Timer("timer").schedule(new TimerTask() {
            public void run() {
                post("daily digest");
            }
        }, 86_400_000L);
        Thread.sleep(200);
        System.out.println("ready");
        while (System.in.read() >= 0) pool.execute(() -> post("command"));
        System.exit(0);
    }
}

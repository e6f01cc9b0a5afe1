// Threads wait for results that only take time: the task sleeps, has a timeout, or is queued behind one that does.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaSlowTasks
// verdict: healthy|asleep
// leads: none
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

public class JavaSlowTasks {
    static void backOff() {
        try {
            Thread.sleep(600_000);
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        new Thread(CompletableFuture.runAsync(JavaSlowTasks::backOff, pool)::join, "joiner").start();
        Future<?> result = pool.submit(JavaSlowTasks::backOff);
        ExecutorService single = Executors.newSingleThreadExecutor();
        single.submit(() -> new CountDownLatch(1).await(1, TimeUnit.HOURS));
        new Thread(CompletableFuture.runAsync(() -> {}, single)::join, "queued").start();
        Thread.sleep(200);
        System.out.println("ready");
        result.get();
    }
}

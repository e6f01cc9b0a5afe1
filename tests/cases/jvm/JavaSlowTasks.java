// Two threads wait for the results of tasks that only sleep, and so will finish.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaSlowTasks
// verdict: healthy|asleep
// leads: none
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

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
        Thread.sleep(200);
        System.out.println("ready");
        result.get();
    }
}

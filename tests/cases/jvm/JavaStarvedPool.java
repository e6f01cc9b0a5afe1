// Both workers of a pool wait for tasks that are queued behind them.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaStarvedPool
// verdict: stalled
// culprit: render-1 render-2
// frame: render-? renderPage
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;

public class JavaStarvedPool {
    static final AtomicInteger ids = new AtomicInteger();
    static final ThreadPoolExecutor pool =
        (ThreadPoolExecutor) Executors.newFixedThreadPool(2, r -> new Thread(r, "render-" + ids.incrementAndGet()));
    static final Phaser bothRun = new Phaser(2);

    static String renderPage(boolean async) throws InterruptedException, ExecutionException {
        bothRun.arriveAndAwaitAdvance();
        return async ? CompletableFuture.supplyAsync(() -> "header", pool).join() : pool.submit(() -> "footer").get();
    }

    public static void main(String[] args) throws InterruptedException {
        pool.submit(() -> renderPage(true));
        pool.submit(() -> renderPage(false));
        while (pool.getQueue().size() < 2) Thread.sleep(10);
        System.out.println("ready");
    }
}

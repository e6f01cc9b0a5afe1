// A server with no clients. Main waits for a future that stands for its shutdown, other threads wait on a latch, a
// join and a periodic task, and two consumers take turns at a queue inside a synchronized method.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaParkedServer
// verdict: healthy|asleep
// leads: none
// idle: main acceptor closer joiner supervisor consumer-*
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

public class JavaParkedServer {
    static final BlockingQueue<String> jobs = new LinkedBlockingQueue<>();

    static synchronized String nextJob() throws InterruptedException {
        return jobs.take();
    }

    static Thread start(String name, Callable<?> job) {
        Thread thread = new Thread(() -> {
            try {
                while (true) job.call();
            } catch (Exception stop) {
                throw new IllegalStateException(stop);
            }
        }, name);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Future<?> daily = Executors.newScheduledThreadPool(1).scheduleAtFixedRate(() -> {}, 1, 1, TimeUnit.DAYS);
        Thread acceptor = start("acceptor", listener::accept);
        start("closer", () -> { new CountDownLatch(1).await(); return null; });
        start("joiner", () -> { acceptor.join(); return null; });
        start("supervisor", daily::get);
        start("consumer-1", JavaParkedServer::nextJob);
        start("consumer-2", JavaParkedServer::nextJob);
        Thread.sleep(200);
        System.out.println("ready");
        new CompletableFuture<Void>().join();
    }
}

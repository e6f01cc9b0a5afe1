// A service whose main method stays alive by joining its own thread, while another awaits a future that a timer will
// complete.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaMainJoinsItself
// verdict: healthy
// leads: none
// wait: main condvar -
// never: JLI_Launch
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

public class JavaMainJoinsItself {
    public static void main(String[] args) throws InterruptedException {
        new Thread(new CompletableFuture<>().completeOnTimeout("none", 1, TimeUnit.HOURS)::join, "client").start();
        System.out.println("ready");
        Thread.currentThread().join();
    }
}

// A callback throws before it completes the future that main joins, and the pool goes back to being idle.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaForgottenFuture
// verdict: healthy|asleep
// culprit: main
// idle: pool-*
// at: main reply.join();
// says: CompletableFuture
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;

public class JavaForgottenFuture {
    public static void main(String[] args) {
        CompletableFuture<Integer> reply = new CompletableFuture<>();
        Executors.newFixedThreadPool(2).submit(() -> reply.complete(Integer.parseInt("none")));
        System.out.println("ready");
        reply.join();
    }
}

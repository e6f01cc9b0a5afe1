// A static synchronized method joins a thread that needs the class's monitor in order to finish.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaJoinUnderMonitor
// verdict: deadlock
// wait: main join flusher
// wait: flusher mutex main
// cycle: flusher main
// lock: flusher JavaJoinUnderMonitor.class
// at: main flusher.join();
// taken: main flusher.start();
// never: stuck behind
public class JavaJoinUnderMonitor {
    static synchronized void flush() {
        System.err.println("flushed");
    }

    static synchronized void close(Thread flusher) throws InterruptedException {
        flusher.start();
        while (flusher.getState() != Thread.State.BLOCKED) Thread.sleep(10);
        System.out.println("ready");
        flusher.join();
    }

    public static void main(String[] args) throws InterruptedException {
        close(new Thread(JavaJoinUnderMonitor::flush, "flusher"));
    }
}

// Four threads contend for a monitor and a ReentrantLock, always in one order, while garbage is collected many
// times a second. Owners change and objects move between any two reads, so a torn view can look like a cycle.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -XX:+UseSerialGC -Xmx32m -Xmn2m -cp {dir} JavaBusyContention
// verdict: healthy|asleep
// leads: none
// idle: clerk-*
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class JavaBusyContention {
    static final Object journal = new Object();
    static final ReentrantLock index = new ReentrantLock();
    static volatile byte[] page;

    static void write() {
        page = new byte[64 * 1024];
        LockSupport.parkNanos(200_000);
    }

    static void reindex() {
        index.lock();
        try {
            write();
        } finally {
            index.unlock();
        }
    }

    static void work() {
        while (true) {
            synchronized (journal) {
                write();
                reindex();
            }
            reindex();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 1; i <= 4; i++) new Thread(JavaBusyContention::work, "clerk-" + i).start();
        Thread.sleep(200);
        System.out.println("ready");
    }
}

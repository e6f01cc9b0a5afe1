// Two classes read each other in their static initialisers, and two threads load one each.
// jstack shows both threads as RUNNABLE and reports no deadlock.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaClassInitCycle
// verdict: deadlock
// wait: load-config once|mutex load-logging
// wait: load-logging once|mutex load-config
// cycle: load-config load-logging
// lock: load-config Logging
// lock: load-logging Config
// frame: load-config Config.<clinit>
// frame: load-logging Logging.<clinit>
// at: load-config Logging.note("config read");
// at: load-logging level = Config.logLevel;
import java.util.concurrent.CountDownLatch;

public class JavaClassInitCycle {
    static final CountDownLatch bothStarted = new CountDownLatch(2);

    static void meet() {
        bothStarted.countDown();
        while (bothStarted.getCount() > 0) Thread.yield();
    }

    static class Config {
        static int logLevel;

        static {
            logLevel = Integer.getInteger("log.level", 2);
            meet();
            Logging.note("config read");
        }
    }

    static class Logging {
        static int level;

        static {
            meet();
            level = Config.logLevel;
        }

        static void note(String text) {
            if (level > 2) System.err.println(text);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        new Thread(() -> System.out.println(Config.logLevel), "load-config").start();
        new Thread(() -> Logging.note("starting"), "load-logging").start();
        bothStarted.await();
        Thread.sleep(200);
        System.out.println("ready");
    }
}

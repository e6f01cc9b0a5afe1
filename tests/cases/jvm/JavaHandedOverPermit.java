// Two synchronizers of the program's own record who took them, and a timer releases both. The owner of one waits
// for it again, and the owner of the other has exited.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaHandedOverPermit
// verdict: healthy|asleep
// wait: sender mutex -
// wait: follower mutex -
// says: unless another thread releases it
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;

public class JavaHandedOverPermit {
    static class Permit extends AbstractQueuedSynchronizer {
        protected boolean tryAcquire(int unused) {
            if (!compareAndSetState(0, 1)) return false;
            setExclusiveOwnerThread(Thread.currentThread());
            return true;
        }

        protected boolean tryRelease(int unused) {
            setExclusiveOwnerThread(null);
            setState(0);
            return true;
        }
    }

    static final Permit inFlight = new Permit(), turn = new Permit();

    static Thread start(String name, Runnable job) {
        Thread thread = new Thread(job, name);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        Executors.newScheduledThreadPool(1).schedule(() -> inFlight.release(1) & turn.release(1), 1, TimeUnit.HOURS);
        start("starter", () -> turn.acquire(1)).join();
        Thread follower = start("follower", () -> turn.acquire(1));
        Thread sender = start("sender", () -> { while (true) inFlight.acquire(1); });
        while (follower.getState() != Thread.State.WAITING || sender.getState() != Thread.State.WAITING)
            Thread.sleep(10);
        System.out.println("ready");
    }
}

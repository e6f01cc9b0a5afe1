// Parks threads under frames of many kinds, for a comparison with jstack.
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,*::rest -cp {dir} JavaFrames
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

public class JavaFrames {
    static final Object busy = new Object();
    static volatile boolean warm;

    static class Shape {
        int sides() {
            return 0;
        }
    }

    // Loading it invalidates the code that has inlined Shape.sides.
    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    static class SlowToLoad {
        static int value = rest();
    }

    static int rest() {
        while (warm) LockSupport.park();
        return 1;
    }

    static int inner(int n) {
        return n + rest();
    }

    static int outer(Object lock, int n) {
        synchronized (lock) {
            return 2 * inner(n);
        }
    }

    static int measure(Shape shape) {
        int sides = shape.sides();
        return sides + inner(sides);
    }

    static int descend(int depth) {
        return depth == 0 ? rest() : 1 + descend(depth - 1);
    }

    public static int reflected() {
        return IntStream.range(0, 3).map(JavaFrames::inner).sum();
    }

    static void start(String name, Callable<?> job) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                job.call();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }, "t-" + name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(5);
    }

    public static void main(String[] args) throws Exception {
        Shape shape = new Shape();
        for (int i = 0; i < 50_000; i++) {
            outer(shape, i);
            measure(shape);
            descend(3);
        }
        warm = true;
        start("compiled", () -> outer(busy, 1));
        start("compiled-and-blocked", () -> outer(busy, 2));
        start("invalidated", () -> measure(shape));
        Class.forName("JavaFrames$Square").getDeclaredConstructor().newInstance();
        start("deep", () -> descend(300));
        start("reflected", () -> JavaFrames.class.getMethod("reflected").invoke(null));
        start("initialiser", () -> SlowToLoad.value);
        start("sleeps-\u00e9\u4e16\ud83d\ude00", () -> {
            Thread.sleep(3_600_000);
            return null;
        });
        start("future", () -> Executors.newSingleThreadExecutor().submit(JavaFrames::rest).get());
        System.out.println("ready");
    }
}

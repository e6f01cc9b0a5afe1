// Opposite transfers deadlock in code that the JIT has compiled, with deposit and credit inlined into transfer.
// -Xbatch makes the warm-up wait for the compiler. The rendezvous is a call that is kept out of line and out of
// the compiled code's profile, so that reaching it does not send the frame back to the interpreter.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,*::audit -cp {dir} JavaCompiledTransfer
// verdict: deadlock
// wait: teller-1 mutex teller-2
// wait: teller-2 mutex teller-1
// cycle: teller-1 teller-2
// lock: teller-1 Account
// frame: teller-? deposit
// frame: teller-? credit
// frame: teller-? transfer
// at: teller-? deposit(amount);
// at: teller-? to.credit(amount);
// taken: teller-? synchronized (from)
import java.util.concurrent.Phaser;

public class JavaCompiledTransfer {
    static volatile Phaser bothHoldOne;

    static class Account {
        long balance;

        synchronized void deposit(long amount) {
            balance += amount;
        }

        void credit(long amount) {
            deposit(amount);
        }
    }

    static void audit() {
        if (bothHoldOne != null) bothHoldOne.arriveAndAwaitAdvance();
    }

    static void transfer(Account from, Account to, long amount) {
        synchronized (from) {
            from.balance -= amount;
            audit();
            to.credit(amount);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Account alice = new Account(), bob = new Account();
        for (int i = 0; i < 200_000; i++) transfer(alice, bob, 1);
        bothHoldOne = new Phaser(2);
        Thread one = new Thread(() -> transfer(alice, bob, 5), "teller-1");
        Thread two = new Thread(() -> transfer(bob, alice, 7), "teller-2");
        one.start();
        two.start();
        while (one.getState() != Thread.State.BLOCKED || two.getState() != Thread.State.BLOCKED) Thread.sleep(10);
        System.out.println("ready");
    }
}

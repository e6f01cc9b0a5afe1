import java.util.concurrent.CountDownLatch;

public class ShopTest {
    public static class Four {
        @org.junit.Test(timeout = 1000000)
        public void refunds() throws Exception {
            new CountDownLatch(1).await(); // four
        }
    }

    public static class Five {
        @org.junit.jupiter.api.Test
        void refunds() throws Exception {
            new CountDownLatch(1).await(); // five
        }
    }
}

// A native library calls back into Java with its pthread mutex held, while another thread calls the library from a
// synchronized method. One edge is a monitor and one a pthread mutex, so jstack reports no deadlock.
// The library's source is the comment at the end of this file.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// build: sed -n 's|^//C \?||p' {src} > codec.c
// build: jdk=$(dirname $(dirname $(readlink -f $(command -v javac)))); gcc -O2 -g -shared -fPIC -pthread -I$jdk/include -I$jdk/include/linux codec.c -o libcodec.so
// run: java -XX:-UsePerfData -Djava.library.path={dir} -cp {dir} JavaJniMutex
// verdict: deadlock
// wait: decoder mutex closer
// wait: closer mutex decoder
// cycle: closer decoder
// lock: closer codec_lock
// frame: decoder onFrame
// frame: decoder Java_JavaJniMutex_decode
// frame: decoder pump
// frame: closer Java_JavaJniMutex_release
// frame: closer shutDown
// at: closer release(); // blocks
// at: decoder decode(); // calls
import java.util.concurrent.Phaser;

public class JavaJniMutex {
    final Phaser bothHoldOne = new Phaser(2);
    int frames;

    native void decode();

    native void release();

    void onFrame() {
        bothHoldOne.arriveAndAwaitAdvance();
        synchronized (this) {
            frames++;
        }
    }

    void pump() {
        decode(); // calls onFrame
    }

    synchronized void shutDown() {
        bothHoldOne.arriveAndAwaitAdvance();
        release(); // blocks while a frame is being decoded
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("codec");
        JavaJniMutex player = new JavaJniMutex();
        Thread decoder = new Thread(player::pump, "decoder");
        decoder.start();
        new Thread(player::shutDown, "closer").start();
        while (decoder.getState() != Thread.State.BLOCKED) Thread.sleep(10);
        Thread.sleep(200);
        System.out.println("ready");
    }
}

//C #include <jni.h>
//C #include <pthread.h>
//C
//C static pthread_mutex_t codec_lock = PTHREAD_MUTEX_INITIALIZER;
//C int codec_open = 1;
//C
//C JNIEXPORT void JNICALL Java_JavaJniMutex_decode(JNIEnv *env, jobject self) {
//C     jmethodID on_frame = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, self), "onFrame", "()V");
//C     pthread_mutex_lock(&codec_lock);
//C     if (codec_open) (*env)->CallVoidMethod(env, self, on_frame);
//C     pthread_mutex_unlock(&codec_lock);
//C }
//C
//C JNIEXPORT void JNICALL Java_JavaJniMutex_release(JNIEnv *env, jobject self) {
//C     pthread_mutex_lock(&codec_lock);
//C     codec_open = 0;
//C     pthread_mutex_unlock(&codec_lock);
//C }

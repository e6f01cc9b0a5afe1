// C calls back into Go with a pthread mutex held, and the callback wants a Go mutex. The goroutine
// that has that one has called C, to lock the pthread mutex.
// needs: golang-go
// build: CGO_ENABLED=1 CC=gcc go build -o {exe} {src}
// verdict: deadlock
// wait: main.dispatch mutex main.register
// wait: main.register mutex main.dispatch
// cycle: main.dispatch main.register
// taken: main.register // has handlers
package main

/*
#include <pthread.h>
extern void onEvent(void);
__attribute__((weak)) pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static void call_locked(void)
{
    pthread_mutex_lock(&library_lock);
    onEvent();
    pthread_mutex_unlock(&library_lock);
}
*/
import "C"

import (
	"fmt"
	"sync"
	"time"
)

var (
	handlers    sync.Mutex
	bothStarted sync.WaitGroup
)

//export onEvent
func onEvent() {
	bothStarted.Done()
	bothStarted.Wait()
	handlers.Lock()
	defer handlers.Unlock()
}

func dispatch() { C.call_locked() }

func register() {
	handlers.Lock() // has handlers
	defer handlers.Unlock()
	bothStarted.Done()
	bothStarted.Wait()
	C.call_locked()
}

func main() {
	bothStarted.Add(2)
	go dispatch()
	go register()
	bothStarted.Wait()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

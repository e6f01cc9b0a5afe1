// Adds to goroutines.go: one that waits in C, one that C has called back, and one on a thread of C's.
package main

/*
#include <pthread.h>
#include <unistd.h>

void calledBack(void);
void calledFromThread(void);

static __attribute__((noinline)) void wait_in_c(void) { for (;;) pause(); }
static void call_back(void) { calledBack(); }
static void *run_thread(void *unused) { calledFromThread(); return unused; }
static void start_thread(void) { pthread_t id; pthread_create(&id, 0, run_thread, 0); }
*/
import "C"

var arrived = make(chan int)

//export calledBack
func calledBack() {
	arrived <- 1
	<-never
}

//export calledFromThread
func calledFromThread() {
	arrived <- 1
	<-never
}

func waitsInC() { C.wait_in_c() }
func callsC()   { C.call_back() }

func init() {
	extras = append(extras, func() {
		go waitsInC()
		go callsC()
		C.start_thread()
		<-arrived
		<-arrived
	})
}

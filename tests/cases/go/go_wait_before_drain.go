// main waits for its workers before it reads their results, and the channel has room for only one.
// The workers that are left each have a deferred Done. A ticker runs, so only a lead is expected.
// needs: golang-go
// build: go build -o {exe} {src}
// wait: main.main barrier main.fetch
// wait: main.fetch channel ?
// culprit: main.fetch
// at: main.main pending.Wait()
// at: main.fetch sizes <- len(name)
// idle: main.heartbeat
package main

import (
	"fmt"
	"sync"
	"time"
)

func fetch(name string, sizes chan<- int, pending *sync.WaitGroup) {
	defer pending.Done()
	sizes <- len(name)
}

func heartbeat() {
	for range time.Tick(time.Minute) {
		fmt.Println("alive")
	}
}

func main() {
	go heartbeat()
	var pending sync.WaitGroup
	sizes := make(chan int, 1)
	for _, name := range []string{"index", "style", "script", "logo"} {
		pending.Add(1)
		go fetch(name, sizes, &pending)
	}
	fmt.Println("ready")
	pending.Wait()
	close(sizes)
	for size := range sizes {
		fmt.Println(size)
	}
}

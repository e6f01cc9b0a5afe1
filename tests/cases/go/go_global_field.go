// A mutex that is a field of a global is held across a receive that nothing answers.
// needs: golang-go
// build: go build -o {exe} {src}
// wait: main.reader mutex main.refresher
// culprit: main.refresher
// lock: main.reader main.store.mu
// says: Hint: a lock stays held while
package main

import (
	"fmt"
	"sync"
	"time"
)

var store struct {
	name  string
	mu    sync.Mutex
	value int
}

func refresher(replies chan int) {
	store.mu.Lock()
	defer store.mu.Unlock()
	go reader()
	store.value = <-replies
}

func reader() {
	fmt.Println("ready")
	store.mu.Lock()
	defer store.mu.Unlock()
	fmt.Println(store.name, store.value)
}

func main() {
	go refresher(make(chan int))
	time.Sleep(time.Hour)
}

// Healthy. A goroutine locks a mutex twice in a row, which looks like waiting for itself, but it has
// passed the first hold to another goroutine, which unlocks when its timer fires. Stripped.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// verdict: healthy|asleep
// wait: main.submit mutex ?
// at: main.submit // until the batch is written
package main

import (
	"fmt"
	"sync"
	"time"
)

type batch struct {
	busy sync.Mutex
	rows int
}

func writer(queue <-chan *batch) {
	for b := range queue {
		<-time.After(5 * time.Minute)
		b.rows = 0
		b.busy.Unlock()
	}
}

func submit(queue chan<- *batch, done chan<- int) {
	b := &batch{rows: 10}
	b.busy.Lock()
	queue <- b
	fmt.Println("ready")
	b.busy.Lock() // until the batch is written
	left := b.rows
	b.busy.Unlock()
	done <- left
}

func main() {
	queue, done := make(chan *batch), make(chan int)
	go writer(queue)
	go submit(queue, done)
	fmt.Println(<-done, "rows left")
}

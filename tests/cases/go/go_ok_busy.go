// Healthy and never at rest: goroutines compute until they are preempted, allocate, read the clock,
// and hand a token back and forth from the same two lines.
// needs: golang-go
// build: CGO_ENABLED=0 go build -ldflags='-s -w' -o {exe} {src}
// env: GOMAXPROCS=2
// verdict: healthy
// leads: none
// frame: main.main runtime.goexit
package main

import (
	"fmt"
	"time"
)

var sum uint64
var kept []byte

func compute() {
	for i := uint64(0); ; i++ {
		sum = sum*31 + i
	}
}

func allocate() {
	for {
		kept = make([]byte, 1024+time.Now().Nanosecond()%1024)
	}
}

func pass(from, to chan int) {
	for token := range from {
		to <- token
	}
}

func main() {
	there, back := make(chan int), make(chan int)
	go compute()
	go allocate()
	go pass(there, back)
	go pass(back, there)
	there <- 1
	fmt.Println("ready")
	select {}
}

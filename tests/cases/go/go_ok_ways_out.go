// Healthy. Every goroutine of each child is blocked, and one thing is left that will wake it: a
// timer, a context's deadline, a function that is due, a descriptor or a signal.
// needs: golang-go
// build: go build -o {exe} {src}
// verdict: healthy|asleep
// leads: none
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"time"
)

var ways = map[string]func(done chan struct{}){
	"timer":    func(chan struct{}) { <-time.After(time.Hour) },
	"sleep":    func(chan struct{}) { time.Sleep(time.Hour) },
	"function": func(done chan struct{}) { time.AfterFunc(time.Hour, func() { close(done) }); <-done },
	"function that unlocks": func(chan struct{}) {
		gate := new(sync.Mutex)
		time.AfterFunc(time.Hour, gate.Unlock)
		gate.Lock()
		gate.Lock()
	},
	"function that stops reading": func(chan struct{}) {
		lease := new(sync.RWMutex)
		lease.RLock()
		time.AfterFunc(time.Hour, func() { lease.RUnlock() })
		lease.Lock()
	},
	"function that calls Done": func(chan struct{}) {
		pending := new(sync.WaitGroup)
		pending.Add(1)
		time.AfterFunc(time.Hour, pending.Done)
		pending.Wait()
	},
	"function that receives": func(done chan struct{}) {
		time.AfterFunc(time.Hour, func() { <-done })
		done <- struct{}{}
	},
	"context": func(chan struct{}) {
		outer, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		inner, cancel := context.WithCancel(outer)
		defer cancel()
		<-inner.Done()
	},
	"descriptor": func(chan struct{}) {
		input, output, _ := os.Pipe()
		defer output.Close()
		input.Read(make([]byte, 1))
	},
	"signal": func(chan struct{}) {
		orders := make(chan os.Signal, 1)
		signal.Notify(orders, os.Interrupt)
		<-orders
	},
}

func generate(ids chan<- int) {
	for id := 0; ; id++ {
		ids <- id
	}
}

func child(way func(chan struct{})) {
	var running sync.WaitGroup
	running.Add(1)
	go generate(make(chan int))
	go func() {
		defer running.Done()
		os.Stdout.Close()
		way(make(chan struct{}))
	}()
	running.Wait()
}

func main() {
	if len(os.Args) > 1 {
		child(ways[os.Args[1]])
		return
	}
	for name := range ways {
		command := exec.Command(os.Args[0], name)
		output, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			panic(err)
		}
		output.Read(make([]byte, 1))
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

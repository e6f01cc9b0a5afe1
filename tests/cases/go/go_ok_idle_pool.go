// Healthy. Eight workers wait in a select for jobs that a ticker brings, and main waits for the workers.
// needs: golang-go
// build: go build -o {exe} {src}
// verdict: healthy|asleep
// wait: main.worker channel ?
// wait: main.main barrier ?
// at: main.worker select {
// idle: main.worker main.schedule
// leads: none
package main

import (
	"fmt"
	"sync"
	"time"
)

func worker(jobs <-chan int, quit <-chan struct{}, running *sync.WaitGroup) {
	defer running.Done()
	for {
		select {
		case job := <-jobs:
			fmt.Println("job", job)
		case <-quit:
			return
		}
	}
}

func schedule(jobs chan<- int, quit chan<- struct{}) {
	ticker := time.NewTicker(time.Minute)
	defer ticker.Stop()
	for job := 0; job < 60; job++ {
		<-ticker.C
		jobs <- job
	}
	close(quit)
}

func main() {
	jobs, quit := make(chan int), make(chan struct{})
	var running sync.WaitGroup
	for i := 0; i < 8; i++ {
		running.Add(1)
		go worker(jobs, quit, &running)
	}
	go schedule(jobs, quit)
	fmt.Println("ready")
	running.Wait()
}

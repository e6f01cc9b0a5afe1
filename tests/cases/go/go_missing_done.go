// A server's batch job adds one too many to a WaitGroup. Nobody is left who would call Done.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// wait: main.batch barrier -
// culprit: main.batch
// says: its counter is 1
// idle: main.main
package main

import (
	"fmt"
	"net"
	"sync"
)

func batch(rows []int) {
	var pending sync.WaitGroup
	pending.Add(len(rows))
	for _, row := range rows {
		if row != 0 {
			go pending.Done()
		}
	}
	fmt.Println("ready")
	pending.Wait()
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go batch([]int{1, 0, 2})
	listener.Accept()
}

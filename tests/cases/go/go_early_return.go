// An error path returns with the mutex held, and its goroutine ends. Nothing records who that was,
// and any goroutine may unlock a Go mutex, so only a lead on the waiter is expected, with no holder.
// The binary is stripped, and a listener is open.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// wait: main.order mutex -
// culprit: main.order
// frame: main.order (*stock).reserve
// at: main.order s.mu.Lock()
// idle: main.serveHealth
package main

import (
	"errors"
	"fmt"
	"net"
	"sync"
)

type stock struct {
	mu   sync.Mutex
	left int
}

func (s *stock) reserve(count int) error {
	s.mu.Lock()
	if count > s.left {
		return errors.New("out of stock")
	}
	s.left -= count
	s.mu.Unlock()
	return nil
}

func bulkOrder(s *stock, result chan<- error) { result <- s.reserve(100) }

func order(s *stock) {
	fmt.Println("ready")
	fmt.Println(s.reserve(1))
}

func serveHealth() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	for {
		if conn, err := listener.Accept(); err == nil {
			conn.Close()
		}
	}
}

func main() {
	s, result := &stock{left: 3}, make(chan error)
	go serveHealth()
	go bulkOrder(s, result)
	fmt.Println(<-result)
	go order(s)
	select {}
}

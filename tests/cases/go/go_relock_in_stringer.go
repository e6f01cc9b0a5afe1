// A method logs its receiver with the mutex held, and the String method that fmt calls locks it
// again. The goroutine waits for itself. A listener is open.
// needs: golang-go
// build: go build -o {exe} {src}
// verdict: deadlock
// wait: main.expire mutex main.expire
// cycle: main.expire
// frame: main.expire (*session).String
// frame: main.expire fmt.Sprintf
// frame: main.expire (*session).close
// at: main.expire // again
// taken: main.expire // first
package main

import (
	"fmt"
	"net"
	"sync"
)

type session struct {
	user   string
	mu     sync.Mutex
	closed bool
}

func (s *session) String() string {
	s.mu.Lock() // again
	defer s.mu.Unlock()
	return fmt.Sprint(s.user, " closed=", s.closed)
}

func (s *session) close() string {
	s.mu.Lock() // first
	defer s.mu.Unlock()
	s.closed = true
	return fmt.Sprintf("closing %v", s)
}

func expire(s *session) {
	fmt.Println("ready")
	fmt.Println(s.close())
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
	go expire(&session{user: "ada"})
	serveHealth()
}

// Two goroutines take two global mutexes in opposite orders. Nothing is deferred, so the only sign
// of a holder is the inlined Unlock ahead of it. A third goroutine is a victim. A listener is open.
// needs: golang-go
// build: go build -o {exe} {src}
// verdict: deadlock
// wait: main.addRoute mutex main.dropPeer
// wait: main.dropPeer mutex main.addRoute
// wait: main.report mutex main.addRoute
// cycle: main.addRoute main.dropPeer
// lock: main.addRoute peersMu
// lock: main.dropPeer routesMu
// at: main.addRoute // wants peers
// at: main.dropPeer // wants routes
// taken: main.addRoute // has routes
// taken: main.dropPeer // has peers
// idle: main.serveHealth
package main

import (
	"fmt"
	"net"
	"sync"
)

var (
	routesMu, peersMu sync.Mutex
	routes, peers     int
	bothStarted       sync.WaitGroup
)

func addRoute() {
	routesMu.Lock() // has routes
	bothStarted.Done()
	bothStarted.Wait()
	peersMu.Lock() // wants peers
	routes += peers
	peersMu.Unlock()
	routesMu.Unlock()
}

func dropPeer() {
	peersMu.Lock() // has peers
	bothStarted.Done()
	bothStarted.Wait()
	routesMu.Lock() // wants routes
	peers--
	routes--
	routesMu.Unlock()
	peersMu.Unlock()
}

func report() {
	routesMu.Lock()
	count := routes
	routesMu.Unlock()
	fmt.Println(count, "routes")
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
	bothStarted.Add(2)
	go serveHealth()
	go addRoute()
	go dropPeer()
	bothStarted.Wait()
	go report()
	fmt.Println("ready")
	select {}
}

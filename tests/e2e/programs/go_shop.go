// An HTTP server. Two requests take two locks in opposite orders, and ten more pile up behind them.
// needs: golang-go
// arch: x86_64
// build: go build -o {dir}/shop {src}
// run: {dir}/shop
package main

import (
	"fmt"
	"net"
	"net/http"
	"sync"
)

type Shop struct {
	orders          int
	cartMu, stockMu sync.Mutex
}

var bothInside, browsing sync.WaitGroup

func meet() {
	bothInside.Done()
	bothInside.Wait()
}

func (s *Shop) checkout(http.ResponseWriter, *http.Request) {
	s.cartMu.Lock() // checkout takes
	defer s.cartMu.Unlock()
	meet()
	s.stockMu.Lock() // checkout waits
	defer s.stockMu.Unlock()
	s.orders++
}

func (s *Shop) restock(http.ResponseWriter, *http.Request) {
	s.stockMu.Lock() // restock takes
	defer s.stockMu.Unlock()
	meet()
	s.cartMu.Lock() // restock waits
	defer s.cartMu.Unlock()
	s.orders--
}

func (s *Shop) browse(w http.ResponseWriter, _ *http.Request) {
	browsing.Done()
	s.stockMu.Lock() // browse waits
	defer s.stockMu.Unlock()
	fmt.Fprint(w, s.orders)
}

func request(path string) net.Conn {
	client, err := net.Dial("unix", "web.sock")
	if err != nil {
		panic(err)
	}
	fmt.Fprintf(client, "GET %s HTTP/1.0\r\n\r\n", path)
	return client
}

var clients []net.Conn

func main() {
	shop := &Shop{}
	http.HandleFunc("/checkout", shop.checkout)
	http.HandleFunc("/restock", shop.restock)
	http.HandleFunc("/browse", shop.browse)
	listener, err := net.Listen("unix", "web.sock")
	if err != nil {
		panic(err)
	}
	bothInside.Add(2)
	browsing.Add(10)
	go func() {
		clients = append(clients, request("/checkout"), request("/restock"))
		bothInside.Wait()
		for i := 0; i < 10; i++ {
			clients = append(clients, request("/browse"))
		}
		browsing.Wait()
		fmt.Println("ready")
	}()
	panic(http.Serve(listener, nil))
}

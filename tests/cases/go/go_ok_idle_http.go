// Healthy. An HTTP server has answered one request and is idle, with the connection kept alive.
// The client's writer waits on channels with no timeout, as it always does. Stripped.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// verdict: healthy|asleep
// frame: main.serve (*Server).Serve
// at: main.serve http.Serve(listener
// at: main.main <-failed
// idle: main.* net/http.*
// leads: none
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
)

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }

func serve(listener net.Listener, failed chan<- error) {
	failed <- http.Serve(listener, http.HandlerFunc(hello))
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	failed := make(chan error)
	go serve(listener, failed)
	client := http.Client{Transport: &http.Transport{}}
	reply, err := client.Get("http://" + listener.Addr().String())
	if err != nil {
		panic(err)
	}
	io.Copy(io.Discard, reply.Body)
	reply.Body.Close()
	fmt.Println("ready")
	panic(<-failed)
}

// Parks goroutines in many ways, and writes the runtime's own dump of them to PROGRAM.dump. With an
// argument, it then parks that many more.
// needs: golang-go
// build: CGO_ENABLED=0 go build -ldflags='-s -w' -o {exe} {src}
package main

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var never = make(chan int)

type store struct{ sync.Mutex }

func (s *store) get() { s.Lock() }

func inner()  { <-never }
func middle() { inner() }
func inlined() {
	middle()
}

//go:noinline
func generic[T any](values chan T) { <-values }

func recurse(depth int) {
	if depth == 0 {
		select {}
	}
	recurse(depth - 1)
}

func panics() {
	defer func() { <-never }()
	var nowhere *int
	*nowhere = 1
}

func selects() {
	select {
	case <-never:
	case <-time.After(time.Hour):
	}
}

func accepts() {
	listener, _ := net.Listen("unix", "@hangtrace-test-"+strconv.Itoa(os.Getpid()))
	listener.Accept()
}

func reads()             { syscall.Read(0, make([]byte, 1)) }
func sleeps()            { time.Sleep(time.Hour) }
func byValue(depth int)  { recurse(depth) }
func finalizer(*[64]int) { <-never }
func crowd()             { recurse(4) }

var indirect = byValue

// What goroutines_cgo.go adds.
var extras []func()

func dump() string {
	buffer := make([]byte, 1<<20)
	return string(buffer[:runtime.Stack(buffer, true)])
}

func isSettled(text string) bool {
	return strings.Contains(text, "main.finalizer") && !strings.Contains(text, "[runnable") &&
		strings.Count(text, "[running") == 1
}

func main() {
	locked := &store{}
	locked.Lock()
	go locked.get()
	go inlined()
	go generic(make(chan string))
	go indirect(20)
	go panics()
	go selects()
	go accepts()
	go reads()
	go sleeps()
	for _, extra := range extras {
		extra()
	}
	runtime.SetFinalizer(new([64]int), finalizer)
	runtime.GC()
	for before, now := "", dump(); ; before, now = now, dump() {
		others := now[strings.Index(now, "\n\n"):]
		if isSettled(now) && strings.HasSuffix(before, others) {
			os.WriteFile(os.Args[0]+".dump", []byte(others), 0o644)
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	if len(os.Args) > 1 {
		count, _ := strconv.Atoi(os.Args[1])
		for i := 0; i < count; i++ {
			go crowd()
		}
	}
	fmt.Println("ready")
	<-never
}

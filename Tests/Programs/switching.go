// Keeps the scheduler and the collector busy, both of which run on the threads' own stacks.
package main

import (
	"runtime"
	"time"
)

var kept [][]*int

func main() {
	for end := time.Now().Add(600 * time.Millisecond); time.Now().Before(end); {
		kept = append(kept[len(kept)/1000:], make([]*int, 1000))
		runtime.Gosched()
	}
}

// Writes Go's own profiles of itself: cpu.pb.gz and heap.pb.gz.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
	}
}

//go:noinline
func allocate() {
	for i := 0; i < 20; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	spin()
	pprof.StopCPUProfile()
	allocate()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}

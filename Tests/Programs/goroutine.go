// Works in a goroutine, in a leaf that has no frame of its own.
package main

//go:noinline
func leaf(value uint64) uint64 {
	for round := uint64(0); round < 100000; round++ {
		value = value*6364136223846793005 + round
	}
	return value
}

//go:noinline
func worker(results chan<- uint64) {
	value := uint64(1)
	for round := 0; round < 3000; round++ {
		value = leaf(value)
	}
	results <- value
}

func main() {
	results := make(chan uint64)
	go worker(results)
	<-results
}

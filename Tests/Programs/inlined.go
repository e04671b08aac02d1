// Works in a function that is inlined twice over. Tests know its line numbers.
package main

func inner(value int) int { return (value*31+7)*(value>>3) ^ value*value }

func middle(value int) int { return inner(value) + inner(value+1) }

//go:noinline
func outer(value int) int {
	for round := 0; round < 100000000; round++ {
		value = middle(value)
	}
	return value
}

func main() { println(outer(1)) }

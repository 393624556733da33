// Package asm holds the vector kernels of the tick path.
//
// A kernel exists in plain Go, in AVX2 and, where width helps, in AVX-512; the module in gen/ generates
// the assembly. All three give the same bits, so no choice of kernel shows on the wire. The widest one
// that the CPU runs is picked at start; the purego build tag leaves only Go.
package asm

import (
	"fmt"
	"slices"
	"strings"
)

//go:generate go run -C gen . -out ../kernels_amd64.s

// Kernel names one implementation of the kernels.
type Kernel uint8

// The implementations, narrowest first.
const (
	Go Kernel = iota
	AVX2
	AVX512
)

var names = []string{"go", "avx2", "avx512"}

func (k Kernel) String() string { return names[k] }

// active is written only before the goroutines that read it start.
var active = widest()

// Active returns the implementation in use.
func Active() Kernel { return active }

// Available lists what this CPU and build can run, narrowest first.
func Available() []Kernel { return []Kernel{Go, AVX2, AVX512}[:widest()+1] }

// Use selects an implementation for the whole process: "auto", "avx512", "avx2" or "go".
// Call it while no node is running.
func Use(name string) error {
	i := slices.Index(names, name)
	switch {
	case name == "auto":
		active = widest()
	case i < 0:
		return fmt.Errorf("unknown kernel %q: use auto, %s", name, strings.Join(names, ", "))
	case Kernel(i) > widest():
		return fmt.Errorf("kernel %s is not available: the widest for this CPU and build is %s", name, widest())
	default:
		active = Kernel(i)
	}
	return nil
}

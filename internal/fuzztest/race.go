//go:build race

package fuzztest

// The race detector slows all, and turns off optimisations that save allocations.
func init() { patience, leniency = 5*patience, 2 }

//go:build race

package sim

// A seed runs on one goroutine, and takes a dozen times as long under the race detector.
func init() { *seeds, churnTicks = 8, 100 }

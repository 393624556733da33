// Package features holds benchmarks only. Each times one feature through the public API at a small and
// a large size, so that a cost that grows faster than its work shows in the time for a unit of it.
// Each fails unless its work reached a client.
//
//	go test ./bench/features -bench . -benchtime 100x
package features

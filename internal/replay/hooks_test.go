package replay

import "testing"

// LimitMemory lowers what a file's objects may take, until the test ends.
func LimitMemory(t testing.TB, bytes int) {
	was := maxMemory
	maxMemory = bytes
	t.Cleanup(func() { maxMemory = was })
}

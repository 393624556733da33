// Package limits has only tests, behind the tag e2e, for Linux. Each takes a node to one of its limits and one past it,
// in a child process whose memory is capped, while real clients on loopback check their mirrors. .ci/limits runs them,
// and -v prints each child's peak memory.
package limits

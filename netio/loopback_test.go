package netio

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyLocalhostAndLoopbackAddressesNameLoopback(t *testing.T) {
	for _, host := range []string{"localhost", "LocalHost", "127.0.0.1", "127.8.0.1", "::1"} {
		assert.True(t, NamesLoopback(host), host)
	}
	for _, host := range []string{"", "0.0.0.0", "localhost.example.com", "127.0.0.1.example.com", "203.0.113.7"} {
		assert.False(t, NamesLoopback(host), host)
	}
}

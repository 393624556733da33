package secure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	someKey   = "CQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	someToken = "head.SECRET.sig-_"
	tail      = "/" + someKey + "/" + someToken
)

func TestParseJoin(t *testing.T) {
	for _, addr := range []string{"eu-1.example.com:7777", "127.0.0.1:1", "[::1]:65535", "[fe80::1%eth0]:7777"} {
		text := joinScheme + addr + tail
		j, err := ParseJoin(" \t" + text + "\r\n")
		require.NoError(t, err)
		assert.Equal(t, addr, j.Addr)
		assert.Equal(t, someToken, j.Token)
		assert.Equal(t, text, j.String())
		assert.Equal(t, j, must(ParseJoin(text+"?ws=wss://example.com/play&later=1")))
	}
	for text, want := range map[string]string{
		"":                                       "empty",
		someToken:                                "start with",
		"repnode://h:1/" + someToken:             "it has 2",
		"repnode://" + someToken + tail:          "host:port",
		"repnode://:1" + tail:                    "host:port",
		"repnode://::1:1" + tail:                 "brackets",
		"repnode://h:0" + tail:                   "the port",
		"repnode://h:" + someToken + tail:        "the port",
		"repnode://h:1/" + someToken + "/x":      "node key",
		"repnode://h:1/AAAA/" + someToken:        "node key",
		"repnode://h:1/" + someKey + "/a.SECRET": "cut short",
		"repnode://h:1" + tail + strings.Repeat("x", MaxToken): "limit is 1024",
	} {
		_, err := ParseJoin(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "SECRET")
	}
}
